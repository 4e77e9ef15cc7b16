package pixonce

import (
	"context"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// Withdraw stores a withdrawal, and sends it after that. The same id with the same content gives the
// operation as it stands. After an error whose payment.CodeOf is Unavailable or Internal, the write may
// have been stored: repeat it. The same holds for Deposit, Refund and Transfer.
func (g *Gateway) Withdraw(ctx context.Context, request payment.WithdrawalRequest) (payment.Receipt, error) {
	return g.engine.Withdraw(ctx, request)
}

// Deposit stores a deposit, and waits briefly for its BR Code.
func (g *Gateway) Deposit(ctx context.Context, request payment.DepositRequest) (payment.Receipt, error) {
	return g.engine.Deposit(ctx, request)
}

// Refund stores the refund of a Pix received, and sends it after that.
func (g *Gateway) Refund(ctx context.Context, request payment.RefundRequest) (payment.Receipt, error) {
	return g.engine.Refund(ctx, request)
}

// Transfer moves money between two wallets, or between a wallet and payment.Business.
func (g *Gateway) Transfer(ctx context.Context, request payment.TransferRequest) (payment.Receipt, error) {
	return g.engine.Transfer(ctx, request)
}

// Cancel stops an operation while nothing sent can pay, or reserves an id not seen yet. Otherwise its
// error is payment.TooLate.
func (g *Gateway) Cancel(ctx context.Context, externalID string) (payment.Operation, error) {
	return g.engine.Cancel(ctx, externalID)
}

// Operation gives an operation, after waiting up to wait (a minute at most) for it to leave PENDING.
func (g *Gateway) Operation(ctx context.Context, externalID string, wait time.Duration) (payment.Operation, error) {
	return g.engine.Operation(ctx, externalID, wait)
}

// Operations lists operations, newest first. A page may be short, or empty, and still have a Next.
func (g *Gateway) Operations(ctx context.Context, filter payment.Filter, paging payment.Paging) (payment.Page[payment.Operation], error) {
	return g.engine.Operations(ctx, filter, paging)
}

// Timeline lists an operation's sends and observations, oldest first. Each Detail is the provider's
// raw text, which may hold personal data.
func (g *Gateway) Timeline(ctx context.Context, externalID string, paging payment.Paging) (payment.Page[payment.Step], error) {
	return g.engine.Timeline(ctx, externalID, paging)
}

// Wallet gives the balance of a wallet, or of one of the ledger's own accounts.
func (g *Gateway) Wallet(ctx context.Context, id string) (payment.Wallet, error) {
	return g.engine.Wallet(ctx, id)
}

// Entries lists an account's statement, newest first.
func (g *Gateway) Entries(ctx context.Context, id string, paging payment.Paging) (payment.Page[payment.Entry], error) {
	return g.engine.Entries(ctx, id, paging)
}

// Events lists events in commit order. If there is none yet, it waits up to wait (a minute at most)
// for one. After a restore its error may be payment.CursorLost.
func (g *Gateway) Events(ctx context.Context, paging payment.Paging, wait time.Duration) (payment.Page[payment.Event], error) {
	return g.engine.Events(ctx, paging, wait)
}

// Cases lists the open cases, oldest first.
func (g *Gateway) Cases(ctx context.Context, paging payment.Paging) (payment.Page[payment.Case], error) {
	return g.engine.Cases(ctx, false, paging)
}

// ResolvedCases lists the resolved cases, newest first.
func (g *Gateway) ResolvedCases(ctx context.Context, paging payment.Paging) (payment.Page[payment.Case], error) {
	return g.engine.Cases(ctx, true, paging)
}

// Case gives a case, open or resolved.
func (g *Gateway) Case(ctx context.Context, id string) (payment.Case, error) {
	return g.engine.Case(ctx, id)
}

// Observe books evidence that your program has received from a provider and authenticated itself,
// as from a message queue. It does what a webhook does, and returns once that has committed.
func (g *Gateway) Observe(ctx context.Context, providerName string, observations ...provider.Observation) error {
	return g.engine.Observe(ctx, providerName, observations)
}
