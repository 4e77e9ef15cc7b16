package api

import (
	"context"
	"net/http"
	"reflect"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/payment"
)

func (s *server) createRoutes() []route {
	return []route{
		create(route{
			path: "/v1/withdrawals", id: "createWithdrawal", summary: "Send a Pix to a key",
			description: "The withdrawal and its hold are stored before anything is sent. It is `FAILED` at once if its wallet lacks the funds.",
		}, s.Engine.Withdraw, func(r payment.WithdrawalRequest) string { return r.ExternalID }),
		create(route{
			path: "/v1/deposits", id: "createDeposit", summary: "Ask for a charge that someone can pay",
			description: "Waits briefly for the provider, so that the reply usually holds `brCode`. If it does not, get the operation again.",
		}, s.Engine.Deposit, func(r payment.DepositRequest) string { return r.ExternalID }),
		create(route{
			path: "/v1/refunds", id: "createRefund", summary: "Send back all or part of a Pix received",
			description: "Debits the account that holds that Pix. It is `FAILED` at once if less than its amount is left to refund.",
			refusals:    []payment.Code{payment.Conflict},
		}, s.Engine.Refund, func(r payment.RefundRequest) string { return r.ExternalID }),
		create(route{
			path: "/v1/transfers", id: "createTransfer", summary: "Move money between wallets",
			description: "Involves no provider, and is final in the reply: `SUCCEEDED`, or `FAILED` if `from` lacks the funds.",
		}, s.Engine.Transfer, func(r payment.TransferRequest) string { return r.ExternalID }),
	}
}

// create completes the route that stores one kind of operation.
func create[R any](rt route, store func(context.Context, R) (payment.Receipt, error), externalID func(R) string) route {
	rt.method, rt.tag, rt.role, rt.creates = http.MethodPost, "Operations", access.Write, true
	rt.body, rt.reply = reflect.TypeFor[R](), reflect.TypeFor[payment.Operation]()
	rt.refusals = append(rt.refusals, payment.ExternalIDReused)
	rt.handle = func(c *call) (any, error) {
		var request R
		if err := c.decode(&request); err != nil {
			return nil, err
		}
		if err := c.checkIdempotencyKey(externalID(request)); err != nil {
			return nil, err
		}
		receipt, err := store(c.Context(), request)
		if err != nil {
			return nil, err
		}
		c.stored(receipt.Replayed)
		return &receipt.Operation, nil
	}
	return rt
}
