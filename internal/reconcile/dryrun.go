package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// errOvertaken refuses a balance reading. The draft's totals lack what the server has booked, so that
// money would show as a drift.
var errOvertaken = errors.New("a server made payments during the dry run, so the balance could not be compared")

// dryBooks are the books of a dry run. Commands are rehearsed into a draft, and reads show the database
// with that draft laid over it, so the run takes the same steps as a real one.
type dryBooks struct {
	reads
	rules core.Rules
	draft *draft
}

func newDryBooks(ctx context.Context, e *engine.Engine) (*dryBooks, error) {
	b := &dryBooks{reads: e.Store(), rules: e.Rules(), draft: newDraft(e.Store())}
	_, err := b.DoAll(ctx, nil) // drafts the account's row, if the database does not know it yet
	return b, err
}

func (b *dryBooks) DoAll(ctx context.Context, commands []core.Command) ([]error, error) {
	done, err := engine.Rehearse(ctx, b.draft, b.rules, append([]core.Command{core.Bind{}}, commands...))
	if err != nil {
		return nil, err
	}
	if refusal := done.Refusals[0]; refusal != nil {
		return nil, refusal
	}
	if b.draft.overtaken && slices.ContainsFunc(commands, isReading) {
		return nil, errOvertaken
	}
	b.draft.add(&done.Changes)
	return done.Refusals[1:], nil
}

func isReading(command core.Command) bool {
	_, is := command.(*core.Reading)
	return is
}

func (b *dryBooks) Watermark(ctx context.Context, providerSeq int64, since core.Time) (store.Watermark, error) {
	mark, _, err := b.draft.database.PeekWatermark(ctx, providerSeq, since)
	return mark, err
}

func (*dryBooks) RaiseWatermark(context.Context, int64, store.Watermark) error { return nil }

func (*dryBooks) saveReport(context.Context, Report, bool) (int64, error) { return 0, nil }

func (b *dryBooks) Providers(ctx context.Context) ([]core.Provider, error) {
	stored, err := b.reads.Providers(ctx)
	return b.draft.overProviders(stored), err
}

func (b *dryBooks) Movements(ctx context.Context, id pix.EndToEndID) (found []core.Movement, err error) {
	stored, err := b.reads.Movements(ctx, id)
	var rows core.Rows
	for i := range stored {
		rows.Movements = append(rows.Movements, &stored[i])
	}
	for _, m := range b.draft.over(rows, core.Needs{Movements: []pix.EndToEndID{id}}).Movements {
		found = append(found, *m)
	}
	return found, err
}

func (b *dryBooks) Publish(ctx context.Context, rehearsed []core.Event) ([]payment.Event, error) {
	public, err := b.reads.Publish(ctx, rehearsed)
	for i := range public {
		e := &rehearsed[i]
		drafted := e.Public(b.draft.operations[e.OperationSeq], b.draft.movements[e.MovementSeq], nil, nil)
		if drafted.Operation != nil {
			public[i].Operation = drafted.Operation
		}
		if drafted.Movement != nil {
			public[i].Movement = drafted.Movement
		}
	}
	return public, err
}

func (b *dryBooks) WalkOpenOperations(ctx context.Context, providerSeq int64, visit func([]core.Operation) error) error {
	return b.reads.WalkOpenOperations(ctx, providerSeq, func(page []core.Operation) error {
		return visit(slices.DeleteFunc(page, b.settled))
	})
}

func (b *dryBooks) WalkEndedOperations(ctx context.Context, providerSeq int64, from, to core.Time, which store.Ending,
	visit func([]core.Operation) error) error {
	return b.reads.WalkEndedOperations(ctx, providerSeq, from, to, which, func(page []core.Operation) error {
		return visit(slices.DeleteFunc(page, b.settled))
	})
}

// settled reports whether this run has given a stored operation its outcome, or named its Pix.
func (b *dryBooks) settled(stored core.Operation) bool {
	op := b.draft.operations[stored.Seq]
	return op != nil && op.Status != payment.Pending && (op.Status != stored.Status || op.EndToEndID != stored.EndToEndID)
}

// WalkOpenCases visits the stored cases that would stay open, and then those that the run would open.
func (b *dryBooks) WalkOpenCases(ctx context.Context, providerSeq int64, visit func([]payment.Case) error) error {
	drafted := map[uuid.UUID]*core.Operation{}
	for _, op := range b.draft.operations {
		drafted[op.Key] = op
	}
	visited := map[string]bool{}
	err := b.reads.WalkOpenCases(ctx, providerSeq, func(page []payment.Case) error {
		var open []payment.Case
		for _, c := range page {
			visited[c.ID] = true
			if changed := b.draft.cases[uuid.MustParse(c.ID)]; changed != nil {
				if changed.ResolvedAt != 0 {
					continue
				}
				c.Amount = changed.Amount
			}
			if c.Operation != nil && drafted[c.Operation.ProviderKey] != nil {
				c.Operation = new(drafted[c.Operation.ProviderKey].Public())
			}
			open = append(open, c)
		}
		return visit(open)
	})
	if err != nil {
		return err
	}

	var opened []payment.Case
	for _, id := range b.draft.newCases {
		c := b.draft.cases[id]
		if c.ResolvedAt != 0 || c.ProviderSeq != providerSeq || visited[id.String()] {
			continue
		}
		m, err := b.movementOf(ctx, c)
		if err != nil {
			return err
		}
		opened = append(opened, c.Public(drafted[c.Key], m)) // a case's event changes its operation, so the draft has that
	}
	return visit(opened)
}

func (b *dryBooks) movementOf(ctx context.Context, c *core.Case) (*core.Movement, error) {
	if m := b.draft.movements[c.MovementSeq]; m != nil || c.MovementSeq == 0 {
		return m, nil
	}
	related, err := b.Movements(ctx, c.EndToEndID)
	if at := slices.IndexFunc(related, func(m core.Movement) bool { return m.MovementID == c.MovementID }); at >= 0 {
		return &related[at], err
	}
	return nil, err
}

// markNewCases tells the differences that the run would open from those that are open already.
func (b *dryBooks) markNewCases(differences []Finding) {
	opened := map[string]bool{}
	for _, id := range b.draft.newCases {
		opened[id.String()] = true
	}
	for i := range differences {
		differences[i].WouldOpen = opened[differences[i].CaseID]
	}
}

func (b *dryBooks) NetBefore(ctx context.Context, providerSeq int64, at core.Time) (pix.Amount, error) {
	net, err := b.reads.NetBefore(ctx, providerSeq, at)
	if err != nil {
		return 0, err
	}
	err = b.walkUnbooked(ctx, func(m *core.Movement) {
		switch {
		case m.MovedAt >= at:
		case m.Direction == payment.In:
			net += m.Amount
		default:
			net -= m.Amount
		}
	})
	return net, err
}

func (b *dryBooks) DayTotals(ctx context.Context, providerSeq, first, last int64) ([]core.Day, error) {
	days, err := b.reads.DayTotals(ctx, providerSeq, first, last)
	if err != nil {
		return nil, err
	}
	err = b.walkUnbooked(ctx, func(m *core.Movement) {
		at := slices.IndexFunc(days, func(day core.Day) bool { return day.Number == m.MovedAt.Day() })
		if at < 0 {
			at = len(days)
			days = append(days, core.Day{Number: m.MovedAt.Day(), ProviderSeq: providerSeq})
		}
		if m.Direction == payment.In {
			days[at].In += m.Amount
			days[at].InCount++
		} else {
			days[at].Out += m.Amount
			days[at].OutCount++
		}
	})
	return days, err
}

// walkUnbooked visits the draft's new movements, but for those that a server has booked meanwhile.
func (b *dryBooks) walkUnbooked(ctx context.Context, visit func(*core.Movement)) error {
	for part := range slices.Chunk(b.draft.newMovements, maxObservations) {
		movements := appendFound(nil, b.draft.movements, part)
		var ids []string
		for _, m := range movements {
			ids = append(ids, string(m.EndToEndID))
		}
		booked, err := b.MovementNumbers(ctx, ids)
		if err != nil {
			return err
		}
		for _, m := range movements {
			if booked[m.MovementID] == 0 {
				visit(m)
			}
		}
	}
	return nil
}
