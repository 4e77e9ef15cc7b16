package client

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/pixonce/pixonce/payment"
)

// Schema makes a Consumer's two tables, on SQLite or PostgreSQL. Add it to your migrations. They
// belong in the database that holds your balances, so that both are committed, backed up and restored
// together. Never delete an event's row: after a restore of the gateway, any event may come again.
const Schema = `
CREATE TABLE IF NOT EXISTS pixonce_events (
	consumer TEXT NOT NULL,
	id       TEXT NOT NULL,
	PRIMARY KEY (consumer, id)
);
CREATE TABLE IF NOT EXISTS pixonce_cursors (
	consumer TEXT PRIMARY KEY,
	next     TEXT NOT NULL
);`

// feedWait is below the idle timeout of common proxies.
const feedWait = 20 * time.Second

// Feed gives events in commit order. A Client is one, and so is an embedded gateway.
type Feed interface {
	Events(ctx context.Context, paging payment.Paging, wait time.Duration) (payment.Page[payment.Event], error)
}

// Consumer applies each event to your database exactly once, however often it is delivered. It may
// follow the feed and take pushed events at once, in any number of processes.
type Consumer struct {
	// DB holds the tables of Schema. Give SQLite a busy timeout.
	DB *sql.DB
	// Name tells apart the consumers that share a database. Under a new name every event is new.
	Name string
	// Apply makes an event's changes, all in tx, which it must not commit or roll back. If it returns an
	// error, nothing is kept and the event comes again. To keep balances, add each of the event's Effects,
	// whatever its type.
	Apply func(ctx context.Context, tx *sql.Tx, event payment.Event) error
	// Ended, if set, is the place to release a hold. It runs before Apply, in the same tx, for the event
	// that makes an operation SUCCEEDED, FAILED or CANCELLED, so a payout's hold and its debit change places
	// in one commit. Do not release on a reply that says SUCCEEDED: until the event, that money could be
	// spent again.
	//
	// Unlike Apply, it runs on every delivery, and must do nothing for an operation that it has ended before.
	// After a restore, a payout's debit may have come already, under the same id and another type.
	Ended func(ctx context.Context, tx *sql.Tx, op payment.Operation) error
	// Logger hears of failures that will be retried. The default is slog.Default.
	Logger *slog.Logger
}

// Follow applies the feed's events in order, from the saved cursor on, until ctx ends or the gateway
// refuses the request, as it does a revoked key. It retries all other failures and never skips an
// event, so one that Apply keeps refusing holds up those behind it.
func (c *Consumer) Follow(ctx context.Context, feed Feed) error {
	if err := c.check(); err != nil {
		return err
	}
	for failures := 0; ; {
		_, err := c.step(ctx, feed, feedWait)
		_, refused := errors.AsType[feedRefusal](err)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case refused:
			return err
		case err == nil:
			failures = 0
		default:
			c.logger().WarnContext(ctx, "pixonce events are held up; trying again", "consumer", c.Name, "error", err)
			if err := sleep(ctx, backoff(failures)); err != nil {
				return err
			}
			failures++
		}
	}
}

// CatchUp is Follow for a scheduled job: it returns at the end of the feed, or at the first failure.
func (c *Consumer) CatchUp(ctx context.Context, feed Feed) error {
	err := c.check()
	for more := true; more && err == nil; {
		more, err = c.step(ctx, feed, 0)
	}
	return err
}

// feedRefusal is told apart from a payment.Error that Apply happens to return.
type feedRefusal struct{ error }

func (r feedRefusal) Unwrap() error { return r.error }

// step applies one page, and reports whether it held any event.
func (c *Consumer) step(ctx context.Context, feed Feed, wait time.Duration) (bool, error) {
	var cursor string
	err := c.DB.QueryRowContext(ctx, `SELECT next FROM pixonce_cursors WHERE consumer = $1`, c.Name).Scan(&cursor)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return false, fmt.Errorf("reading the cursor (has client.Schema been run?): %w", err)
	}
	page, err := feed.Events(ctx, payment.Paging{After: cursor}, wait)
	if payment.CodeOf(err) == payment.CursorLost {
		c.logger().WarnContext(ctx, "the gateway was restored; reading its events again from the start", "consumer", c.Name)
		page, err = feed.Events(ctx, payment.Paging{}, wait)
	}
	if err != nil {
		if err = fmt.Errorf("reading the feed: %w", err); refusals[payment.CodeOf(err)] {
			err = feedRefusal{err}
		}
		return false, err
	}
	// A transaction for each event, so that one that fails does not undo those before it.
	for i, event := range page.Data {
		var next string
		if i == len(page.Data)-1 {
			next = page.Next
		}
		if err := c.consume(ctx, event, next); err != nil {
			return false, err
		}
	}
	return len(page.Data) > 0, nil
}

// consume applies an event unless that was done before, and saves the cursor with it if one is given.
func (c *Consumer) consume(ctx context.Context, event payment.Event, cursor string) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("applying event %s (%s): %w", event.ID, event.Type, err)
		}
	}()
	tx, err := c.DB.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit

	// The id goes in first: a second delivery then waits here for the first to commit or roll back.
	result, err := tx.ExecContext(ctx, `INSERT INTO pixonce_events (consumer, id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, c.Name, event.ID)
	if err != nil {
		return err
	}
	inserted, err := result.RowsAffected()
	if err == nil && c.Ended != nil && endsOperation(event) {
		err = c.Ended(ctx, tx, *event.Operation)
	}
	if err == nil && inserted == 1 {
		err = c.Apply(ctx, tx, event)
	}
	if err == nil && cursor != "" {
		_, err = tx.ExecContext(ctx, `INSERT INTO pixonce_cursors (consumer, next) VALUES ($1, $2)
			ON CONFLICT (consumer) DO UPDATE SET next = excluded.next`, c.Name, cursor)
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

// endsOperation reports whether an event is its operation's last change of status. Others show a final
// status too, such as a case's or a return's, and one that is pushed may overtake the event with the debit.
func endsOperation(event payment.Event) bool {
	op := event.Operation
	return op != nil && op.Status.Final() && string(event.Type) == string(op.Kind)+"."+strings.ToLower(string(op.Status))
}

func (c *Consumer) check() error {
	if c.DB == nil || c.Name == "" || c.Apply == nil {
		return errors.New("a Consumer needs its DB, Name and Apply")
	}
	return nil
}

func (c *Consumer) logger() *slog.Logger { return cmp.Or(c.Logger, slog.Default()) }
