package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/pixonce/pixonce/internal/core"
)

// Subscription is where a subscriber stands in the feed.
type Subscription struct {
	// Through is the cursor. LastEvent and Epoch are the gateway's.
	Through, LastEvent, Epoch int64
	// DueAt is when the next failed event is to be sent again, if any is.
	DueAt core.Time
	// Unclaimed is the gateway's: a copy pushes nothing.
	Unclaimed bool
}

// The times of a PushFailure that are not times.
const (
	GivenUp core.Time = 0
	Resent  core.Time = 1
)

// PushFailure is an event that a subscriber has not accepted.
type PushFailure struct {
	EventSeq       int64
	EventID        string
	Attempts       int64
	FirstAt, DueAt core.Time
	Cause          string
}

var pushFailures = newTable("push_failures", func(f fields, r *PushFailure) fields {
	return append(f, field{"event_seq", &r.EventSeq}, field{"event_id", &r.EventID}, field{"attempts", &r.Attempts},
		field{"first_at", (*int64)(&r.FirstAt)}, field{"due_at", (*int64)(&r.DueAt)}, field{"cause", &r.Cause})
})

// Subscribe gives a subscriber a cursor after the latest event, unless it has one.
func (s *Store) Subscribe(ctx context.Context, name string) error {
	_, err := s.change(ctx, "INSERT INTO subscribers (name, through) VALUES ($1, (SELECT last_event FROM gateway)) ON CONFLICT (name) DO NOTHING", name)
	return err
}

// Subscription reads a subscriber's place. One with no cursor stands before the first event.
func (s *Store) Subscription(ctx context.Context, name string) (at Subscription, err error) {
	err = s.reads.QueryRowContext(ctx, `SELECT COALESCE((SELECT through FROM subscribers WHERE name = $1), 0), last_event, epoch, unclaimed,
		COALESCE((SELECT MIN(due_at) FROM push_failures WHERE subscriber = $1 AND due_at > 0), 0) FROM gateway`, name).
		Scan(&at.Through, &at.LastEvent, &at.Epoch, &at.Unclaimed, &at.DueAt)
	return at, err
}

// PushProgress is what has become of the events sent since the last save.
type PushProgress struct {
	Through, Epoch int64
	Failed         []PushFailure
	// Accepted are the numbers of events that had failed before.
	Accepted []int64
}

// ErrRewound refuses progress that was made through a history which the database no longer has.
var ErrRewound = errors.New("the database has been rewound")

// SavePushProgress moves a cursor forward together with the failures that it passes.
func (s *Store) SavePushProgress(ctx context.Context, name string, p PushProgress) error {
	return s.dialect.write(ctx, func(tx *sql.Tx) error {
		gateway, err := gatewayOf(ctx, tx)
		if err != nil {
			return err
		} else if gateway.Epoch != p.Epoch || gateway.LastEvent < p.Through {
			return ErrRewound
		}
		for _, f := range p.Failed {
			if _, err := tx.ExecContext(ctx, `INSERT INTO push_failures (subscriber, event_seq, event_id, attempts, first_at, due_at, cause) VALUES ($1, $2, $3, $4, $5, $6, $7)
				ON CONFLICT (subscriber, event_seq) DO UPDATE SET attempts = $4, first_at = $5, due_at = $6, cause = $7`,
				name, f.EventSeq, f.EventID, f.Attempts, f.FirstAt, f.DueAt, f.Cause); err != nil {
				return err
			}
		}
		if len(p.Accepted) > 0 {
			if _, err := tx.ExecContext(ctx, "DELETE FROM push_failures WHERE subscriber = $1 AND "+s.dialect.among("event_seq", 2, int64(0)), //nolint:gosec // no value is joined in
				name, s.dialect.list(p.Accepted)); err != nil {
				return err
			}
		}
		_, err = tx.ExecContext(ctx, "INSERT INTO subscribers (name, through) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET through = $2 WHERE subscribers.through < $2", name, p.Through)
		return err
	})
}

// DuePushFailures gives the failures that fall due between two times, earliest first.
func (s *Store) DuePushFailures(ctx context.Context, name string, from, to core.Time, limit int) ([]PushFailure, error) {
	return pushFailures.where(ctx, s.reads, "WHERE subscriber = $1 AND due_at BETWEEN $2 AND $3 ORDER BY due_at LIMIT $4", name, from, to, limit)
}

// LeastTriedPushFailure gives, of the failures that fall due between two times, the newest with the
// fewest attempts. It reads all that are due.
func (s *Store) LeastTriedPushFailure(ctx context.Context, name string, from, to core.Time) ([]PushFailure, error) {
	return pushFailures.where(ctx, s.reads, "WHERE subscriber = $1 AND due_at BETWEEN $2 AND $3 ORDER BY attempts, event_seq DESC LIMIT 1", name, from, to)
}

// PushFailures gives the failures after an event's number, oldest first.
func (s *Store) PushFailures(ctx context.Context, name string, after int64, limit int) ([]PushFailure, error) {
	return pushFailures.where(ctx, s.reads, "WHERE subscriber = $1 AND event_seq > $2 ORDER BY event_seq LIMIT $3", name, after, limit)
}

// CountPushFailures counts the failures that will be retried, and those that will not.
func (s *Store) CountPushFailures(ctx context.Context, name string) (retrying, givenUp int64, err error) {
	err = s.reads.QueryRowContext(ctx, "SELECT COUNT(CASE WHEN due_at > 0 THEN 1 END), COUNT(CASE WHEN due_at = 0 THEN 1 END) FROM push_failures WHERE subscriber = $1", name).
		Scan(&retrying, &givenUp)
	return retrying, givenUp, err
}

// ResendPushFailures makes a failed event due at once, with its retries renewed; or with no id, all of them.
func (s *Store) ResendPushFailures(ctx context.Context, name, eventID string) (count int64, err error) {
	const renew = "UPDATE push_failures SET attempts = 0, due_at = 1 WHERE subscriber = $1 AND " // 1 is Resent
	if eventID != "" {
		return s.change(ctx, renew+"event_id = $2", name, eventID)
	}
	// In short transactions, as each holds payments up.
	for after := int64(0); ; {
		page, err := s.PushFailures(ctx, name, after, walkPage)
		if len(page) == 0 {
			return count, err
		}
		after = page[len(page)-1].EventSeq
		changed, err := s.change(ctx, renew+"event_seq BETWEEN $2 AND $3", name, page[0].EventSeq, after)
		if count += changed; err != nil || len(page) < walkPage {
			return count, err
		}
	}
}

// EventsNumbered gives the events that have these numbers, in order.
func (s *Store) EventsNumbered(ctx context.Context, numbers []int64) ([]core.Event, error) {
	if len(numbers) == 0 {
		return nil, nil
	}
	return events.where(ctx, s.reads, "WHERE "+s.dialect.among("seq", 1, int64(0))+" ORDER BY seq", s.dialect.list(numbers))
}
