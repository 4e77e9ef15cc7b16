package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// feedCursor names an event by its number and its time. After a restore that number is given to
// another event, and the time tells them apart.
type feedCursor struct {
	seq int64
	at  core.Time
}

const feedCursorFormat = "e%d-%d"

func (c feedCursor) String() string { return fmt.Sprintf(feedCursorFormat, c.seq, c.at) }

func parseFeedCursor(text string) (c feedCursor, err error) {
	if text == "" {
		return c, nil
	}
	if _, err := fmt.Sscanf(text, feedCursorFormat, &c.seq, &c.at); err != nil || c.seq < 0 || c.String() != text {
		return c, errBadCursor
	}
	return c, nil
}

// Events lists events in commit order. If there is none yet, it waits up to wait for one.
func (e *Engine) Events(ctx context.Context, paging payment.Paging, wait time.Duration) (payment.Page[payment.Event], error) {
	var none payment.Page[payment.Event]
	limit, err := pageSize(paging.Limit)
	if err != nil {
		return none, err
	}
	cursor, err := parseFeedCursor(paging.After)
	if err != nil {
		return none, err
	}
	timeout := time.After(min(wait, MaxWait))
	for {
		more := e.NextEvents()
		found, err := e.eventsAfter(ctx, cursor, limit)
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
	found.Next = cursor.String()
	found.Data, err = e.store.Publish(ctx, stored)
	return found, Unanswered(err)
}
