package apipix

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

type chargeBody struct {
	Calendar    calendar    `json:"calendario"`
	Value       chargeValue `json:"valor"`
	PixKey      string      `json:"chave"`
	Description string      `json:"solicitacaoPagador,omitempty"`
}

type calendar struct {
	CreatedAt   string `json:"criacao,omitempty"`
	LifeSeconds int32  `json:"expiracao,omitempty"`
}

type chargeValue struct {
	Original string `json:"original"`
}

type charge struct {
	TxID     string            `json:"txid"`
	Status   string            `json:"status"`
	Calendar calendar          `json:"calendario"`
	Value    chargeValue       `json:"valor"`
	BRCode   string            `json:"pixCopiaECola"`
	Pix      []json.RawMessage `json:"pix"`
}

// A charge that has run out is still ATIVA. The gateway goes by its deadline.
var chargeStates = map[string]provider.State{
	"ATIVA":                           provider.InProgress,
	"CONCLUIDA":                       provider.Paid,
	"REMOVIDA_PELO_USUARIO_RECEBEDOR": provider.Failed,
	"REMOVIDA_PELO_PSP":               provider.Failed,
}

func (a *API) chargePath(order provider.Order) string { return a.Prefix + "/cob/" + Spell(order.Key) }

// chargeBody names no debtor: the standard lets anyone pay a charge, whoever it names.
func (a *API) chargeBody(order provider.Order) chargeBody {
	return chargeBody{
		Calendar:    calendar{LifeSeconds: int32(order.ExpiresIn / time.Second)},
		Value:       chargeValue{Original: order.Amount.Decimal()},
		PixKey:      a.PixKey,
		Description: order.Description,
	}
}

func readCharge(body []byte) (provider.Observation, error) {
	var held charge
	decodeErr := json.Unmarshal(body, &held)
	found := provider.Observation{Outcome: provider.Found, Key: KeyOf(held.TxID)}
	state, known := chargeStates[held.Status]
	if !known {
		return found, ErrUnknownStatus
	}
	amount, err := Amount(held.Value.Original)
	if err := errors.Join(decodeErr, err); err != nil {
		return found, err
	}
	found.Record = &provider.Record{Kind: payment.Deposit, State: state, Amount: amount, BRCode: wire.Text(held.BRCode)}
	if created := wire.Time(held.Calendar.CreatedAt); !created.IsZero() && held.Calendar.LifeSeconds > 0 {
		found.Record.ExpiresAt = created.Add(time.Duration(held.Calendar.LifeSeconds) * time.Second)
	}
	if state == provider.Failed {
		found.Code = held.Status
	}
	for _, item := range held.Pix {
		// Our own refunds have their own lookups, and the list reports a return that cannot be read.
		received, _, err := readPix(item, KeyOf)
		if err != nil {
			return found, err
		}
		received.Movements[0].ChargeID = wire.Text(held.TxID) // A Pix inside its charge need not repeat the txid.
		found.Movements = append(found.Movements, received.Movements...)
	}
	if state == provider.Paid {
		if len(found.Movements) == 0 {
			return found, errors.New("the charge is paid, and shows no Pix")
		}
		found.Record.At = found.Movements[0].At
	}
	return found, nil
}
