package woovi

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

// minChargeLife is the shortest that Woovi accepts.
const minChargeLife = 5 * time.Minute

var aliasTypes = map[pix.KeyType]string{
	pix.KeyCPF: "CPF", pix.KeyCNPJ: "CNPJ", pix.KeyEmail: "EMAIL", pix.KeyPhone: "PHONE", pix.KeyEVP: "RANDOM",
}

// Send implements provider.Adapter.
func (a *Adapter) Send(ctx context.Context, order provider.Order) provider.Observation {
	body := map[string]any{"correlationID": wire.KeyText(order), "value": order.Amount}
	if comment := commentOf(order.Description); comment != "" {
		body["comment"] = comment
	}
	switch order.Kind {
	case payment.Withdrawal:
		if order.TaxID != "" {
			return provider.Observation{Outcome: provider.Refused, Detail: "Woovi cannot check who owns a Pix key"}
		}
		body["type"], body["destinationAlias"], body["destinationAliasType"] = "PIX_KEY", order.PixKey.Value, aliasTypes[order.PixKey.Type]
		return a.pay(ctx, order, body)
	case payment.Deposit:
		if order.ExpiresIn > 0 {
			body["expiresIn"] = int64(max(order.ExpiresIn, minChargeLife) / time.Second)
		}
		if order.TaxID != "" {
			// Woovi demands a name, and the gateway holds none.
			body["customer"], body["ensureSameTaxID"] = map[string]string{"name": "Cliente", "taxID": string(order.TaxID)}, true
		}
		return a.write(ctx, order, "/charge?return_existing=true", body)
	case payment.Refund:
		body["transactionEndToEndId"] = order.Original
		return a.refund(ctx, order, body)
	default:
		return unknownKind(order.Kind)
	}
}

func unknownKind(kind payment.Kind) provider.Observation {
	return wire.Failure(fmt.Errorf("%w: Woovi has no operation of kind %q", wire.ErrNotSent, kind))
}

// pay creates the payment, or finds the one that an earlier send created, and approves it. Only the
// approval moves money, and it is sent only for a draft just seen to hold this very order.
func (a *Adapter) pay(ctx context.Context, order provider.Order, body any) provider.Observation {
	created := a.write(ctx, order, "/payment", body)
	if created.Outcome == provider.Duplicate {
		if held, _ := a.fetch(ctx, order); held.Outcome == provider.Found {
			created = held
		}
	}
	draft := created.Record
	if draft == nil || draft.State != provider.Draft || draft.Amount != order.Amount ||
		(draft.PixKey != "" && draft.PixKey != order.PixKey.Value) {
		return created
	}
	approved := a.write(ctx, order, "/payment/approve", map[string]string{"correlationID": wire.KeyText(order)})
	switch approved.Outcome {
	case provider.Found, provider.NoBalance, provider.Unavailable:
	default:
		// The draft is there, so this send was neither refused nor kept from the provider.
		approved.Outcome = provider.Unclear
	}
	return approved
}

// refund asks at once for the return's own id, which the reply lacks: Woovi's webhook names the
// return by nothing else.
func (a *Adapter) refund(ctx context.Context, order provider.Order, body any) provider.Observation {
	made := a.write(ctx, order, "/refund", body)
	if made.Record != nil && made.Record.State == provider.InProgress && made.Record.EndToEndID == "" {
		if held, _ := a.fetch(ctx, order); held.Outcome == provider.Found {
			return held
		}
	}
	return made
}

func (a *Adapter) write(ctx context.Context, order provider.Order, path string, body any) provider.Observation {
	reply, err := a.do(ctx, http.MethodPost, path, body)
	if err != nil {
		return wire.Failure(err)
	}
	if reply.OK() {
		return a.readReply(ctx, order, reply)
	}
	return readRefusal(order, reply)
}
