package batch

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

const (
	// idle is the wait between two looks at the open batches when none has rows to feed.
	idle = 250 * time.Millisecond
	// recheckEvery is the wait before a chunk that was refused is fed again.
	recheckEvery = 2 * time.Second
	// tallySpan is the most events that one step reads. A step that finds none of its batch's is
	// written only once it has passed over quietSpan of them.
	tallySpan, quietSpan = 20_000, 1000
)

// Run turns stored rows into operations, and keeps each batch's tallies, until the context ends.
//
// Every node may run it. A step that is done twice, by two nodes or across a crash, only replays its
// creates, and of two records of it the store keeps the first.
func (s *Service) Run(ctx context.Context) {
	complaints := rate.Sometimes{Interval: time.Minute}
	for ctx.Err() == nil {
		busy, err := s.round(ctx)
		if err != nil && ctx.Err() == nil {
			complaints.Do(func() { s.log.Warn("batches are not advancing", "error", err) })
		}
		if !busy {
			select {
			case <-ctx.Done():
			case <-s.wake:
			case <-time.After(idle):
			}
		}
	}
}

// round takes each open batch one step, and reports whether there is more to do at once.
func (s *Service) round(ctx context.Context) (busy bool, failures error) {
	open, err := s.store.OpenPayouts(ctx)
	recheck := s.rechecks.Allow()
	for i := range open {
		more, err := s.step(ctx, &open[i], recheck)
		if busy = busy || more; !errors.Is(err, store.ErrOvertaken) {
			failures = errors.Join(failures, err)
		}
	}
	return busy, errors.Join(err, failures)
}

func (s *Service) step(ctx context.Context, p *store.Payout, recheck bool) (more bool, err error) {
	before := *p
	gateway, err := s.store.Gateway(ctx)
	if err != nil {
		return false, err
	}
	switch {
	case held(p, gateway):
	case p.Fed == p.Chunks && recheck:
		if p.Waiting, err = s.whoIsAwaited(ctx, p); err != nil {
			return false, err
		}
	case p.Fed < p.Chunks && (p.Waiting == "" || recheck):
		// A refusal that may pass never ends a row: another node might be paying it.
		p.Waiting = ""
		if err := s.feed(ctx, p); payment.CodeOf(err) == payment.Internal || ctx.Err() != nil {
			return false, err
		} else if err != nil {
			p.Waiting = err.Error()
		}
	}
	if err := s.tally(ctx, p, min(gateway.LastEvent, p.LastEvent+tallySpan)); err != nil {
		return false, err
	}
	if p.Fed == p.Chunks && pending(p).Count == 0 {
		p.FinishedAt = now()
	}
	passed := p.LastEvent - before.LastEvent
	if before.LastEvent = p.LastEvent; before == *p && passed < quietSpan {
		return false, nil
	}
	if err := s.store.UpdatePayout(ctx, p); err != nil {
		return false, err
	}
	return p.Fed > before.Fed || passed == tallySpan, nil
}

// feed creates the operations of the batch's next chunk, in one commit.
func (s *Service) feed(ctx context.Context, p *store.Payout) error {
	items, err := s.storedItems(ctx, p, p.Fed)
	if err != nil {
		return err
	}
	commands, err := creates(p, items)
	if err != nil {
		return err
	}
	refusals, err := s.engine.DoAll(ctx, commands)
	if err != nil {
		return err
	}
	refused := p.Refused
	for i, it := range items {
		refusal := refusals[i]
		switch {
		case payment.CodeOf(refusal) == payment.ExternalIDReused, refusal == nil && it.create.Result.Batch != p.Name:
			refused.Count++
			refused.Total += it.Amount
		case refusal != nil:
			return atLine(it.Line, refusal)
		}
	}
	p.Fed, p.Refused = p.Fed+1, refused
	return nil
}

func creates(p *store.Payout, items []item) ([]core.Command, error) {
	commands := make([]core.Command, len(items))
	for i, it := range items {
		if it.invalid != nil {
			return nil, atLine(it.Line, it.invalid)
		}
		it.create.BatchEpoch, it.create.AskFirst, it.create.GivenInRecovery = p.Epoch, p.AskFirst, p.InRecovery
		commands[i] = it.create
	}
	return commands, nil
}

func atLine(line int, cause error) error {
	return payment.Errorf(payment.Unavailable, "line %d: %v", line, cause)
}

func (s *Service) tally(ctx context.Context, p *store.Payout, through int64) error {
	if through <= p.LastEvent {
		return nil
	}
	endings, err := s.store.PayoutEndings(ctx, p.Name, p.LastEvent, through)
	for status, tally := range map[payment.Status]*payment.Tally{
		payment.Succeeded: &p.Succeeded, payment.Failed: &p.Failed, payment.Cancelled: &p.Cancelled,
	} {
		tally.Count += endings[status].Count
		tally.Total += endings[status].Total
	}
	p.LastEvent = through
	return err
}
