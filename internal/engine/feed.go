package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// Events lists events in commit order. If there is none yet, it waits up to wait for one.
func (e *Engine) Events(ctx context.Context, paging payment.Paging, wait time.Duration) (payment.Page[payment.Event], error) {
	var none payment.Page[payment.Event]
	limit, err := pageSize(paging.Limit)
	if err != nil {
		return none, err
	}
	cursor, authentic, err := parseFeedCursor(paging.After, e.store.FeedKey())
	if err != nil {
		return none, err
	}
	timeout := time.After(min(wait, MaxWait))
	for {
		more := e.NextEvents()
		found, err := e.eventsAfter(ctx, cursor, limit)
		if authentic && payment.CodeOf(err) == payment.CursorLost {
			// The consumer is told only once the sign is on record, since it will not show this cursor again.
			err = cmp.Or(e.reportLost(ctx, cursor), err)
		}
		if err != nil || len(found.Data) > 0 || wait <= 0 {
			return found, err
		}
		select {
		case <-more:
		case <-timeout:
			return found, nil
		case <-ctx.Done():
			return found, nil
		case <-e.closing:
			return found, nil
		}
	}
}

func (e *Engine) eventsAfter(ctx context.Context, cursor feedCursor, limit int) (found payment.Page[payment.Event], err error) {
	stored, err := e.store.Events(ctx, cursor.seq, limit+1)
	if err != nil {
		return found, Unanswered(err)
	}
	if cursor.seq > 0 {
		if len(stored) == 0 || (feedCursor{stored[0].Seq, stored[0].At}) != cursor {
			return found, payment.Errorf(payment.CursorLost,
				"a restore has rewound the history that this cursor is from; read again from the start, and skip the event ids that you have applied")
		}
		stored = stored[1:]
	}
	if stored = stored[:min(len(stored), limit)]; len(stored) > 0 {
		cursor = feedCursor{stored[len(stored)-1].Seq, stored[len(stored)-1].At}
	}
	found.Next = cursor.signed(e.store.FeedKey())
	found.Data, err = e.store.Publish(ctx, stored)
	return found, Unanswered(err)
}

func (e *Engine) reportLost(ctx context.Context, cursor feedCursor) error {
	earlier, err := e.store.LastEventBefore(ctx, cursor.at)
	if err != nil {
		return Unanswered(err)
	}
	return e.Do(ctx, core.LostCursor{At: cursor.at, EarlierEvent: earlier})
}
