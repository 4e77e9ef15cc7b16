package efi

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/apipix"
	"github.com/pixonce/pixonce/provider/wire"
)

type payoutBody struct {
	Value string `json:"valor"`
	Payer party  `json:"pagador"`
	Payee party  `json:"favorecido"`
}

type party struct {
	PixKey  string `json:"chave,omitempty"`
	Message string `json:"infoPagador,omitempty"`
	CPF     string `json:"cpf,omitempty"`
	CNPJ    string `json:"cnpj,omitempty"`
}

func (a *Adapter) payoutBody(order provider.Order) payoutBody {
	payee := party{PixKey: order.PixKey.Value}
	if order.TaxID.IsCPF() {
		payee.CPF = string(order.TaxID)
	} else {
		payee.CNPJ = string(order.TaxID)
	}
	return payoutBody{Value: order.Amount.Decimal(), Payer: party{PixKey: a.api.PixKey, Message: order.Description}, Payee: payee}
}

// payout is a Pix sent, as a reply, a list or a webhook has it. Its "chave" is ours, not the payee's.
type payout struct {
	SendID     string         `json:"idEnvio"`
	EndToEndID string         `json:"endToEndId"`
	E2EID      string         `json:"e2eId"` // the same, in the reply to a send
	Value      string         `json:"valor"`
	Status     string         `json:"status"`
	Time       apipix.Time    `json:"horario"`
	Payee      party          `json:"favorecido"`
	Returns    apipix.Returns `json:"devolucoes"`
	Extras     extras         `json:"gnExtras"`
}

// extras is what Efí adds to a webhook's item.
type extras struct {
	SendID string `json:"idEnvio"`
	Payer  party  `json:"pagador"`
	Error  struct {
		Code string `json:"codigo"`
	} `json:"erro"`
}

var payoutStates = map[string]provider.State{
	"EM_PROCESSAMENTO": provider.InProgress,
	"REALIZADO":        provider.Paid,
	"NAO_REALIZADO":    provider.Failed,
}

// payoutReader leaves it to the list to report a return that cannot be read.
func payoutReader(order provider.Order) apipix.Reader {
	return func(body []byte) (provider.Observation, error) {
		found, _, err := readPayout(body, apipix.OnlyKeyOf(order))
		return found, err
	}
}

// readPayoutItem translates a list's row or a webhook's item.
func readPayoutItem(item []byte) []provider.Observation {
	found, unreadable, err := readPayout(item, apipix.KeyOf)
	if err != nil {
		return []provider.Observation{wire.Unreadable(found.Key, item, err)}
	}
	if found.Record == nil && len(found.Movements) == 0 {
		return nil
	}
	found.Detail = wire.Text(string(item))
	return append([]provider.Observation{found}, unreadable...)
}

func readPayout(
	item []byte, keyOf apipix.KeyReader,
) (found provider.Observation, unreadable []provider.Observation, err error) {
	var held payout
	err = json.Unmarshal(item, &held)
	found = provider.Observation{Outcome: provider.Found, Key: keyOf(cmp.Or(held.SendID, held.Extras.SendID))}
	state, known := payoutStates[held.Status]
	if !known {
		return found, nil, errors.Join(err, apipix.ErrUnknownStatus)
	}
	if err != nil {
		return found, nil, err
	}
	id := cmp.Or(held.EndToEndID, held.E2EID)
	sent, err := apipix.Movement(payment.Out, id, held.Value, held.Time)
	// Only a payout that was made needs an endToEndId.
	if err != nil && (state == provider.Paid || sent.Amount == 0) {
		return found, nil, err
	}
	if found.Key != uuid.Nil {
		found.Record = &provider.Record{
			Kind: payment.Withdrawal, State: state,
			Amount: sent.Amount, EndToEndID: sent.EndToEndID, PixKey: wire.Payee(held.Payee.PixKey),
		}
	}
	if state == provider.Failed {
		found.Code = wire.Code(cmp.Or(held.Extras.Error.Code, held.Status))
	}
	if state != provider.Paid {
		return found, nil, nil
	}
	if found.Record != nil {
		found.Record.At = sent.At
	} else {
		found.Movements = []provider.Movement{sent}
	}
	for _, part := range held.Returns {
		back, err := readPayoutReturn(part, sent.EndToEndID)
		if err != nil {
			unreadable = append(unreadable, apipix.UnreadableReturn(found.Key, sent.EndToEndID, part, err))
		}
		found.Movements = append(found.Movements, back...)
	}
	return found, unreadable, nil
}

func readPayoutReturn(item []byte, original pix.EndToEndID) ([]provider.Movement, error) {
	// Lookups and lists give no status: they show the returns that have arrived.
	held := apipix.Return{Status: "DEVOLVIDO"}
	if err := json.Unmarshal(item, &held); err != nil {
		return nil, err
	}
	return held.Settled(payment.In, original)
}
