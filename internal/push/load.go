package push

import (
	"context"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
)

func (s *session) loadFresh(ctx context.Context) error {
	stored, err := s.store.Events(ctx, s.read+1, pageSize)
	if err != nil {
		return err
	}
	if s.fresh, err = s.publish(ctx, stored); err != nil {
		return err
	}
	if s.drained = len(stored) < pageSize; len(stored) > 0 {
		s.read = stored[len(stored)-1].Seq
	}
	return nil
}

// loadCanary gives an event that was accepted before or, failing that, the newest.
func (s *session) loadCanary(ctx context.Context) (*delivery, error) {
	seq := s.canary
	if seq == 0 {
		gateway, err := s.store.Gateway(ctx)
		if err != nil {
			return nil, err
		}
		seq = gateway.LastEvent
	}
	found, err := s.numbered(ctx, []int64{seq})
	if err != nil {
		s.canary = 0
		return nil, err
	}
	found[0].canary = true
	return found[0], nil
}

// loadFailures refills the queues of events to send again.
func (s *session) loadFailures(ctx context.Context) (err error) {
	name, now := s.endpoint.Name, time.Now()
	var rows []store.PushFailure
	if len(s.resent) == 0 {
		if rows, err = s.store.DuePushFailures(ctx, name, store.Resent, store.Resent, pageSize); err != nil {
			return err
		}
		if s.resent, err = s.take(ctx, rows); err != nil {
			return err
		}
	}

	if s.retry.down() {
		// Those that wait at a shut gate are let go, so that an admin's resend of one is not ignored.
		for _, d := range s.due {
			delete(s.taken, d.seq)
		}
		s.due = nil
	}
	switch {
	case len(s.due) > 0, !s.retry.open(now):
		return nil
	case s.retry.down():
		// An event that failed by chance must not queue behind the many that always do.
		rows, err = s.store.LeastTriedPushFailure(ctx, name, store.Resent+1, core.TimeOf(now))
	default:
		rows, err = s.store.DuePushFailures(ctx, name, store.Resent+1, core.TimeOf(now), pageSize)
	}
	if err == nil {
		s.due, err = s.take(ctx, rows)
	}
	return err
}

// take turns the failures that are not already under way into deliveries.
func (s *session) take(ctx context.Context, rows []store.PushFailure) ([]*delivery, error) {
	rows = slices.DeleteFunc(rows, func(f store.PushFailure) bool { return s.taken[f.EventSeq] })
	numbers := make([]int64, len(rows))
	for i, row := range rows {
		numbers[i] = row.EventSeq
	}
	due, err := s.numbered(ctx, numbers)
	for i, d := range due {
		d.failure, s.taken[d.seq] = &rows[i], true
	}
	return due, err
}

// numbered gives events in the order in which they are asked for.
func (s *session) numbered(ctx context.Context, numbers []int64) ([]*delivery, error) {
	stored, err := s.store.EventsNumbered(ctx, numbers)
	if err != nil {
		return nil, err
	} else if len(stored) < len(numbers) {
		return nil, store.ErrRewound
	}
	slices.SortFunc(stored, func(a, b core.Event) int { return slices.Index(numbers, a.Seq) - slices.Index(numbers, b.Seq) })
	return s.publish(ctx, stored)
}

func (s *session) publish(ctx context.Context, stored []core.Event) ([]*delivery, error) {
	events, err := s.store.Publish(ctx, stored)
	deliveries := make([]*delivery, len(events))
	for i := range events {
		deliveries[i] = &delivery{seq: stored[i].Seq, event: events[i]}
	}
	return deliveries, err
}
