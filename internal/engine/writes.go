package engine

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// brCodeWait is how long a deposit's create waits for the provider's charge.
const brCodeWait = 3 * time.Second

// Withdraw stores a withdrawal, and sends it after that.
func (e *Engine) Withdraw(ctx context.Context, r payment.WithdrawalRequest) (payment.Receipt, error) {
	c, err := e.store.Secret().Withdrawal(r)
	return e.create(ctx, c, err)
}

// Refund stores a refund, and sends it after that. A Pix that the books lack is looked for at the providers.
func (e *Engine) Refund(ctx context.Context, r payment.RefundRequest) (payment.Receipt, error) {
	c, err := e.store.Secret().Refund(r)
	receipt, err := e.create(ctx, c, err)
	if !errors.Is(err, core.ErrNoPix) && !errors.Is(err, core.ErrNoPixYet) {
		return receipt, err
	}
	if err := e.findPix(ctx, r.EndToEndID); err != nil {
		return receipt, err
	}
	return e.create(ctx, c, nil)
}

// Transfer moves money between two wallets.
func (e *Engine) Transfer(ctx context.Context, r payment.TransferRequest) (payment.Receipt, error) {
	c, err := e.store.Secret().Transfer(r)
	return e.create(ctx, c, err)
}

// Deposit stores a deposit, and waits briefly for its BR Code.
func (e *Engine) Deposit(ctx context.Context, r payment.DepositRequest) (payment.Receipt, error) {
	c, err := e.store.Secret().Deposit(r)
	if err != nil {
		return payment.Receipt{}, err
	}
	changes, stop := e.news.watch(c.Key)
	defer stop()
	if err := e.Do(ctx, c); err != nil {
		return payment.Receipt{}, err
	}
	op := e.await(ctx, c.Result, changes, brCodeWait, func(op *core.Operation) bool { return op.BRCode != "" || op.Status != payment.Pending })
	return payment.Receipt{Operation: op.Public(), Replayed: c.Replayed}, nil
}

func (e *Engine) create(ctx context.Context, c *core.Create, invalid error) (payment.Receipt, error) {
	if invalid != nil {
		return payment.Receipt{}, invalid
	}
	if err := e.Do(ctx, c); err != nil {
		return payment.Receipt{}, err
	}
	return payment.Receipt{Operation: c.Result.Public(), Replayed: c.Replayed}, nil
}

// Cancel stops an operation while nothing sent can pay, or reserves an id not seen yet.
func (e *Engine) Cancel(ctx context.Context, externalID string) (payment.Operation, error) {
	id, err := e.store.Secret().Identify(externalID)
	if err != nil {
		return payment.Operation{}, err
	}
	c := &core.Cancel{Identity: id}
	if err := e.Do(ctx, c); err != nil {
		return payment.Operation{}, err
	}
	return c.Result.Public(), nil
}

// Approve lets a payout that waits for approval go on. It gives the reason that it ended, or none for a repeat.
func (e *Engine) Approve(ctx context.Context, externalID string, r payment.ApproveRequest, by string) (payment.Operation, payment.ApprovalReason, error) {
	id, err := e.store.Secret().Identify(externalID)
	if err != nil {
		return payment.Operation{}, "", core.ErrNoOperation
	}
	c, err := core.NewApprove(id, r, by)
	if err == nil {
		err = e.Do(ctx, c)
	}
	if err != nil {
		return payment.Operation{}, "", err
	}
	return c.Result.Public(), c.Ended, nil
}

// Ask has the provider asked about an operation now.
func (e *Engine) Ask(ctx context.Context, externalID string) (payment.Operation, error) {
	id, err := e.store.Secret().Identify(externalID)
	if err != nil {
		return payment.Operation{}, err
	}
	c := &core.Ask{Identity: id}
	if err := e.Do(ctx, c); err != nil {
		return payment.Operation{}, err
	}
	return c.Result.Public(), nil
}

// Resolve carries out an admin's decision on a case, and reports whether it had been made before.
func (e *Engine) Resolve(ctx context.Context, caseID string, r payment.ResolveRequest, by string) (resolved payment.Case, replayed bool, err error) {
	id, err := uuid.Parse(caseID)
	if err != nil {
		return resolved, false, core.ErrNoCase
	}
	c, err := core.NewResolve(id, r, by)
	if err != nil {
		return resolved, false, err
	}
	if err := e.Do(ctx, c); err != nil {
		return resolved, false, err
	}
	resolved, err = e.Case(ctx, c.Case.String())
	return resolved, c.Replayed, err
}

// Assign moves money out of suspense, whether or not it has an open case. It gives the case that records this.
func (e *Engine) Assign(ctx context.Context, id core.MovementID, wallet, reason, by string) (resolved payment.Case, replayed bool, err error) {
	c, err := core.NewAssign(id, wallet, reason, by)
	if err == nil {
		err = e.Do(ctx, c)
	}
	if err != nil {
		return resolved, false, err
	}
	resolved, err = e.Case(ctx, c.Case.String())
	return resolved, c.Replayed, err
}

// Webhook authenticates a provider's callback, and returns once all that it says has committed.
func (e *Engine) Webhook(ctx context.Context, name string, request *http.Request, body []byte) error {
	reader, ok := e.Adapter(name).(provider.WebhookReader)
	if !ok {
		// Not told apart from a wrong password, so that strangers learn no provider's name.
		return errNotFromProvider
	}
	observations, err := reader.ReadWebhook(request, body)
	if errors.Is(err, provider.ErrUnauthenticated) {
		return errNotFromProvider
	} else if err != nil {
		return unavailable("the webhook could not be read", err)
	}
	return e.hear(ctx, name, observations)
}

var errNotFromProvider = payment.Errorf(payment.Unauthorized, "the request does not carry a configured provider's credentials")

// Observe books a provider's messages whose sender the caller vouches for.
func (e *Engine) Observe(ctx context.Context, name string, observations []provider.Observation) error {
	proven := slices.Clone(observations)
	for i := range proven {
		proven[i].Proven = true
	}
	return e.hear(ctx, name, proven)
}

func (e *Engine) hear(ctx context.Context, name string, observations []provider.Observation) error {
	if len(observations) == 0 {
		return nil
	}
	return e.Do(ctx, &core.Observe{Provider: name, Source: payment.FromWebhook, Observations: observations})
}
