package push

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

// SubscriberStatus is how far behind the feed a subscriber is. It is read from the database, so it is
// the same at every node, and up to a second old.
type SubscriberStatus struct {
	Name         string    `json:"name" doc:"Its name in the configuration, or one made from its URL."`
	Backlog      int64     `json:"backlog" doc:"How many events lie after its cursor."`
	BacklogSince time.Time `json:"backlogSince,omitzero" doc:"When the oldest of those was stored."`
	Retrying     int64     `json:"retrying" doc:"How many events it has failed to accept, and will be sent again."`
	GivenUp      int64     `json:"givenUp" doc:"How many failed for a week, and are now sent only on request."`
}

// FailedPush is an event that a subscriber has not accepted.
type FailedPush struct {
	EventID       string    `json:"eventId" doc:"The event's id."`
	Attempts      int64     `json:"attempts" doc:"How often it has failed since it was first sent, or last resent."`
	Cause         string    `json:"cause" doc:"Why it last failed, such as HTTP 500."`
	FirstFailedAt time.Time `json:"firstFailedAt" doc:"When those attempts began."`
	RetryAt       time.Time `json:"retryAt,omitzero" doc:"The earliest time of the next attempt. Absent once retries have ended."`
}

// Status gives each subscriber's lag, in the order of the configuration.
func (p *Pusher) Status(ctx context.Context) ([]SubscriberStatus, error) {
	all := make([]SubscriberStatus, len(p.endpoints))
	for i, e := range p.endpoints {
		at, err := p.store.Subscription(ctx, e.Name)
		if err != nil {
			return nil, engine.Unanswered(err)
		}
		status := &all[i]
		status.Name, status.Backlog = e.Name, at.LastEvent-at.Through
		oldest, err := p.store.Events(ctx, at.Through+1, int(min(status.Backlog, 1)))
		if err != nil {
			return nil, engine.Unanswered(err)
		} else if len(oldest) > 0 {
			status.BacklogSince = oldest[0].At.UTC()
		}
		if status.Retrying, status.GivenUp, err = p.store.CountPushFailures(ctx, e.Name); err != nil {
			return nil, engine.Unanswered(err)
		}
	}
	return all, nil
}

// Failures lists the events that a subscriber has not accepted, oldest first.
func (p *Pusher) Failures(ctx context.Context, name string, paging payment.Paging) (payment.Page[FailedPush], error) {
	return engine.Paged(paging, func(after int64, limit int) (failed []FailedPush, next int64, err error) {
		if err := p.know(name); err != nil {
			return nil, 0, err
		}
		rows, err := p.store.PushFailures(ctx, name, after, limit+1)
		if err != nil {
			return nil, 0, err
		}
		if len(rows) > limit {
			rows, next = rows[:limit], rows[limit-1].EventSeq
		}
		for _, row := range rows {
			f := FailedPush{EventID: row.EventID, Attempts: row.Attempts, Cause: row.Cause, FirstFailedAt: row.FirstAt.UTC(), RetryAt: row.DueAt.UTC()}
			if row.DueAt == store.Resent {
				f.RetryAt = time.Now().UTC()
			}
			failed = append(failed, f)
		}
		return failed, next, nil
	})
}

// Resend has a failed event sent again now, with its retries renewed; or with no id, all of them. It
// gives how many there were.
func (p *Pusher) Resend(ctx context.Context, name, eventID string) (int64, error) {
	if err := p.know(name); err != nil {
		return 0, err
	}
	if eventID != "" {
		id, err := uuid.Parse(eventID)
		if err != nil {
			return 0, payment.Invalid("eventId", "must be an event's id, which is a UUID")
		}
		eventID = id.String()
	}
	count, err := p.store.ResendPushFailures(ctx, name, eventID)
	if err != nil {
		return count, engine.Unanswered(err)
	} else if count == 0 && eventID != "" {
		return 0, payment.Errorf(payment.NotFound, "this event is not among the subscriber's failures")
	}
	return count, nil
}

func (p *Pusher) know(name string) error {
	if !slices.ContainsFunc(p.endpoints, func(e *endpoint) bool { return e.Name == name }) {
		return payment.Errorf(payment.NotFound, "no subscriber with this name is configured")
	}
	return nil
}
