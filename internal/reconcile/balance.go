package reconcile

import (
	"context"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// compareBalance reads the balance of an account that has been compared until a time. A new drift
// must last before it opens a case: until a later run, or for someone who is waiting, a poll interval.
func (r *run) compareBalance(ctx context.Context, compared core.Time) error {
	reader := r.balanceReader()
	if reader == nil {
		return nil
	}
	for again, suspect := r.attempts(ctx), r.driftIsNew() || r.forResume; again(); suspect = true {
		reading, err := r.read(ctx, reader, compared, suspect)
		if reading == nil || reading.Drift == 0 || reading.Case != uuid.Nil || r.report.Scheduled {
			return err
		}
	}
	r.problem("", "the balance is too high at one reading and too low at the next; run again")
	return ctx.Err()
}

func (r *run) balanceReader() provider.BalanceReader {
	reader, _ := r.Engine.Adapter(r.policy.Name).(provider.BalanceReader)
	return reader
}

// read takes one reading, or none if the provider fails. Money that was in the balance and not yet in
// our books would look like a drift, so it is booked first.
func (r *run) read(ctx context.Context, reader provider.BalanceReader, compared core.Time, suspect bool) (*core.Reading, error) {
	r.announce("reading the balance")
	reading := &core.Reading{Provider: r.policy.Name}
	if r.report.Scheduled {
		reading.Lasting = r.lag()
	}
	var refusal, err error
	for again := r.attempts(ctx); again(); {
		if reading.Before, err = r.readAccount(ctx); err != nil {
			return nil, err
		}
		if reading.Balance, refusal = r.askBalance(ctx, reader); refusal == nil {
			break
		}
	}
	if refusal != nil {
		r.problem(refusal.Error(), "the balance could not be read")
	}

	if r.lister != nil && refusal == nil {
		_, err = r.scan(ctx, pass{from: max(compared.Add(-skew), r.mark.Since), to: r.now().Add(skew), take: r.book})
	}
	// A list may lag where a lookup does not.
	r.underWay = 0
	if err == nil && (r.lister == nil || suspect) {
		err = r.lookUpOpen(ctx, everyOperation)
	}
	if err != nil || !r.bounded() {
		return nil, err
	}
	reading.UnderWay = r.underWay
	for _, amount := range r.unanswered {
		reading.Unanswered += amount
	}
	if reading.Earlier, err = r.store.NetBefore(ctx, r.account.Seq, r.mark.Since); err != nil {
		return nil, err
	}
	if err := r.doAll(ctx, []core.Command{reading}); err != nil {
		return nil, err
	}
	r.shortfall = reading.Shortfall
	r.report.Balance = &Balance{Amount: reading.Balance, Drift: reading.Drift, Allowance: reading.Allowance, Baseline: reading.Before.ReadAt == 0}
	return reading, nil
}

func (r *run) askBalance(ctx context.Context, reader provider.BalanceReader) (pix.Amount, error) {
	if err := r.Engine.Pace(ctx, r.policy.Name); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, r.policy.Timeout)
	defer cancel()
	return reader.Balance(ctx)
}
