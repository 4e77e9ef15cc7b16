package apipix

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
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
		if errors.Is(err, errHeld) {
			continue
		}
		if err != nil {
			return found, err
		}
		received.Movements[0].ChargeID = wire.Text(held.TxID) // A Pix inside its charge need not repeat the txid.
		found.Movements = append(found.Movements, received.Movements...)
	}
	if state == provider.Paid && len(found.Movements) > 0 {
		found.Record.At = found.Movements[0].At
	}
	return found, nil
}

// lookUpCharge reads a charge. The standard lets a paid one leave out its Pix, which is then found in the list
// by its txid. If that has none yet, the charge is paid with no movement, and the gateway asks again.
func (a *API) lookUpCharge(ctx context.Context, order provider.Order) provider.Observation {
	var held charge
	found := a.Get(ctx, order.Key, a.chargePath(order), func(body []byte) (provider.Observation, error) {
		_ = json.Unmarshal(body, &held) // readCharge reports what is wrong with it.
		return readCharge(body)
	})
	if found.Record == nil || found.Record.State != provider.Paid || len(found.Movements) > 0 {
		return found
	}
	created := cmp.Or(wire.Time(held.Calendar.CreatedAt), order.Since, time.Now().Add(-pix.RefundWindow))
	window := provider.Window{From: created.Add(-clockMargin), To: time.Now().Add(clockMargin)}
	listing := Listing{Path: a.Prefix + "/pix", Read: ReadPix, Filter: url.Values{"txid": {held.TxID}}}
	for page, err := range a.Scan(ctx, listing, window) {
		if err != nil {
			return wire.Failure(fmt.Errorf("looking for the Pix of a paid charge: %w", err))
		}
		for _, row := range page {
			switch {
			case row.Key != order.Key: // The provider may ignore the filter.
			case row.Outcome == provider.Unreadable:
				return row
			default:
				found.Movements = append(found.Movements, row.Movements...)
			}
		}
	}
	if len(found.Movements) > 0 {
		found.Record.At = found.Movements[0].At
	}
	return found
}
