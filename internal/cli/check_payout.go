package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// testPayout keeps check-provider's payout in the books, as a withdrawal from @business whose id is its
// provider key. Otherwise the gateway would find money that left unexplained.
type testPayout struct {
	engine   *engine.Engine
	provider string

	// order is set once the check has asked for the payout.
	order *provider.Order
	// stored is false while the gateway takes no withdrawal at this provider, as before a first pass.
	stored bool
	// turnedDown is set if the send certainly paid nothing.
	turnedDown bool
}

func (p *testPayout) create() (*core.Create, error) {
	return p.engine.Store().Secret().Withdrawal(payment.WithdrawalRequest{
		ExternalID: p.order.Key.String(), Amount: p.order.Amount, Description: p.order.Description,
		PixKey: p.order.PixKey.Value, PixKeyType: p.order.PixKey.Type, Provider: p.provider,
	})
}

// send stores the withdrawal and then makes its first send. It goes ahead even where the gateway itself would
// not send, since only a check can show that the provider is safe.
func (p *testPayout) send(ctx context.Context, order provider.Order) provider.Observation {
	p.order = &order
	call, err := p.storeAndClaim(ctx)
	if err != nil && payment.CodeOf(err) != payment.Unavailable {
		p.turnedDown = true
		return provider.Observation{Outcome: provider.NotSent, Detail: "the payout could not be stored: " + err.Error()}
	}
	reply := p.engine.Adapter(p.provider).Send(ctx, order)
	p.turnedDown = slices.Contains(
		[]provider.Outcome{provider.Refused, provider.NoBalance, provider.Unavailable, provider.NotSent}, reply.Outcome)
	if call != nil {
		// Should this fail, the claim lapses and the send stays in doubt, as after a crash.
		_ = p.engine.Do(context.WithoutCancel(ctx), call.Result(reply))
	}
	return reply
}

// storeAndClaim takes each of the withdrawal's calls in the commit that makes it due, so that a running gateway
// cannot send it too. It gives the claim of the send, or nil if sending is stopped.
func (p *testPayout) storeAndClaim(ctx context.Context) (*core.Call, error) {
	create, err := p.create()
	if err != nil {
		return nil, err
	}
	for command := core.Command(create); ; {
		claim := &core.Claim{Provider: p.provider, Limit: 1, SkipStored: true}
		if err := p.commit(ctx, command, claim); err != nil {
			return nil, err
		}
		p.stored = true
		if len(claim.Calls) == 0 {
			return nil, nil
		}
		call := &claim.Calls[0]
		if call.Send {
			return call, nil
		}
		// A wary database asks about a key before it first sends it.
		var answers []provider.Observation
		for _, question := range call.Questions() {
			answers = append(answers, p.engine.Lookup(ctx, question.Provider, question.Order))
		}
		command = call.Result(answers...)
	}
}

func (p *testPayout) commit(ctx context.Context, commands ...core.Command) error {
	refusals, err := p.engine.DoAll(ctx, commands)
	return errors.Join(append(refusals, err)...)
}

// settle books what became of the payout. One that the provider turned down is cancelled, or the gateway
// would send it later. One in doubt stays pending, for the gateway to follow up. It can be repeated.
func (p *testPayout) settle(ctx context.Context) error {
	if p.order == nil {
		return nil
	}
	seen := p.engine.Lookup(ctx, p.provider, *p.order)
	seen.Key = p.order.Key
	taken := seen.Record != nil && seen.Record.State != provider.Draft
	switch {
	case taken:
		return p.book(ctx, seen)
	case p.stored && p.turnedDown:
		_, err := p.engine.Cancel(ctx, p.order.Key.String())
		return unless(err, payment.TooLate, payment.Unavailable) // A running gateway has taken it over.
	}
	return nil
}

func (p *testPayout) book(ctx context.Context, seen provider.Observation) error {
	observe := &core.Observe{Provider: p.provider, Source: payment.FromLookup, Observations: []provider.Observation{seen}}
	if p.stored {
		return p.engine.Do(ctx, observe)
	}
	create, err := p.create()
	if err != nil {
		return err
	}
	// If the withdrawal is refused again, a payout that was made waits in suspense with a case, and so is not lost.
	err = p.commit(ctx, create, observe)
	p.stored = err == nil
	return unless(err, payment.Unavailable)
}

// unless drops an error that has one of the codes.
func unless(err error, codes ...payment.Code) error {
	if slices.Contains(codes, payment.CodeOf(err)) {
		return nil
	}
	return err
}
