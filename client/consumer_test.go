package client_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	_ "modernc.org/sqlite"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

const secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

// onBothDatabases gives a test a consumer that adds each event's effects to one balance.
func onBothDatabases(t *testing.T, test func(*testing.T, *client.Consumer)) {
	for driver, source := range map[string]func(*testing.T) string{
		"sqlite": func(t *testing.T) string {
			return filepath.Join(t.TempDir(), "app.db") + "?_pragma=busy_timeout(60000)&_pragma=synchronous(OFF)"
		},
		"pgx": func(t *testing.T) string { return pgtest.URL(t) },
	} {
		t.Run(driver, func(t *testing.T) {
			db := must(sql.Open(driver, source(t)))
			t.Cleanup(func() { db.Close() })
			must(db.Exec(client.Schema + `CREATE TABLE balance (amount BIGINT NOT NULL); INSERT INTO balance VALUES (0);`))
			test(t, &client.Consumer{DB: db, Name: "test", Apply: credit, Logger: slog.New(slog.DiscardHandler)})
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func credit(ctx context.Context, tx *sql.Tx, event payment.Event) error {
	for _, effect := range event.Effects {
		if _, err := tx.ExecContext(ctx, `UPDATE balance SET amount = amount + $1`, effect.Amount); err != nil {
			return err
		}
	}
	return nil
}

func expect(t *testing.T, c *client.Consumer, balance pix.Amount, cursor string) {
	t.Helper()
	var gotBalance pix.Amount
	var gotCursor string
	err := c.DB.QueryRow(`SELECT amount, COALESCE((SELECT next FROM pixonce_cursors WHERE consumer = $1), '') FROM balance`, c.Name).Scan(&gotBalance, &gotCursor)
	if err != nil || gotBalance != balance || gotCursor != cursor {
		t.Fatalf("balance %b, cursor %q, error %v; want %b and %q", gotBalance, gotCursor, err, balance, cursor)
	}
}

// event n is worth one bit, so a balance shows which events were applied.
func event(n int) payment.Event {
	return payment.Event{ID: strconv.Itoa(n), Type: payment.DepositSucceeded, Effects: []payment.Effect{{Wallet: "ana", Amount: 1 << n}}}
}

// history is a feed with three events to a page. Its cursor is its name and a position.
type history struct {
	name   string
	events []int
}

func (h history) Events(_ context.Context, paging payment.Paging, _ time.Duration) (page payment.Page[payment.Event], err error) {
	position, ours := strings.CutPrefix(paging.After, h.name)
	if paging.After != "" && !ours {
		return page, payment.Errorf(payment.CursorLost, "rewound")
	}
	from, _ := strconv.Atoi(position)
	for _, n := range h.events[from:min(from+3, len(h.events))] {
		page.Data = append(page.Data, event(n))
	}
	page.Next = fmt.Sprint(h.name, from+len(page.Data))
	return page, nil
}

type feedFunc func(payment.Paging) (payment.Page[payment.Event], error)

func (f feedFunc) Events(_ context.Context, paging payment.Paging, _ time.Duration) (payment.Page[payment.Event], error) {
	return f(paging)
}

func signed(key string, at time.Time, body []byte) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
	r.Header.Set("webhook-id", "message")
	r.Header.Set("webhook-timestamp", fmt.Sprint(at.Unix()))
	r.Header.Set("webhook-signature", must(must(standardwebhooks.NewWebhook(key)).Sign("message", at, body)))
	return r
}

func serve(c *client.Consumer, r *http.Request) int {
	w := httptest.NewRecorder()
	must(c.Handler(secret)).ServeHTTP(w, r)
	return w.Code
}

func push(c *client.Consumer, n int) int {
	return serve(c, signed(secret, time.Now(), must(json.Marshal(event(n)))))
}

func TestEventsThatRaceAreAppliedOnce(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, c *client.Consumer) {
		feed := history{"a", []int{0, 1, 2, 3, 4, 5, 6, 7}}
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				if err := c.CatchUp(t.Context(), feed); err != nil {
					t.Error(err)
				}
			})
			wg.Go(func() {
				for _, n := range feed.events {
					if status := push(c, n); status != http.StatusNoContent {
						t.Errorf("a push got %d", status)
					}
				}
			})
		}
		wg.Wait()
		expect(t, c, 0b11111111, "a8")
	})
}

func TestAFailureKeepsNothingOfItsEvent(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, c *client.Consumer) {
		feed, errFull := history{"a", []int{0, 1, 2, 3, 4, 5}}, errors.New("disk full")
		c.Apply = func(ctx context.Context, tx *sql.Tx, e payment.Event) error {
			if err := credit(ctx, tx, e); err != nil || e.ID != "5" {
				return err
			}
			return errFull
		}
		if err, status := c.CatchUp(t.Context(), feed), push(c, 5); !errors.Is(err, errFull) || status != http.StatusServiceUnavailable {
			t.Fatalf("got %v and %d", err, status)
		}
		expect(t, c, 0b011111, "a3")

		c.Apply = func(ctx context.Context, tx *sql.Tx, e payment.Event) error { panic(credit(ctx, tx, e)) }
		func() {
			defer func() { _ = recover() }()
			push(c, 5)
		}()
		expect(t, c, 0b011111, "a3")

		c.Apply = credit
		must(0, c.CatchUp(t.Context(), feed))
		expect(t, c, 0b111111, "a6")
	})
}

func TestAHoldIsReleasedOnceAndNeverBeforeItsDebit(t *testing.T) {
	payout := func(id string, kind payment.EventType, status payment.Status, change pix.Amount) payment.Event {
		return payment.Event{ID: id, Type: kind, Operation: &payment.Operation{Kind: payment.Withdrawal, Status: status, Amount: 60},
			Effects: []payment.Effect{{Wallet: "ana", Amount: change}}}
	}
	paid := payout("paid", payment.WithdrawalSucceeded, payment.Succeeded, -60)
	returned := payout("returned", payment.WithdrawalReturned, payment.Succeeded, 5)
	resolved := payout("resolved", payment.CaseResolved, payment.Succeeded, 0)
	assigned := payment.Event{ID: paid.ID, Type: payment.PixAssigned, Effects: paid.Effects}
	failed := payout("released", payment.WithdrawalFailed, payment.Failed, 0)
	cancelled := payout("released", payment.WithdrawalCancelled, payment.Cancelled, 0)

	onBothDatabases(t, func(t *testing.T, c *client.Consumer) {
		must(c.DB.Exec(`ALTER TABLE balance ADD COLUMN held BIGINT`))
		c.Ended = func(ctx context.Context, tx *sql.Tx, op payment.Operation) error {
			_, err := tx.ExecContext(ctx, `UPDATE balance SET amount = amount + $1, held = 0 WHERE held > 0`, op.Amount)
			return err
		}
		for name, test := range map[string]struct {
			events []payment.Event
			// available is the balance after each event. It starts at 40, with 60 more held.
			available []pix.Amount
		}{
			"paid":                       {[]payment.Event{paid, paid}, []pix.Amount{40, 40}},
			"overtaken by later events":  {[]payment.Event{resolved, returned, paid}, []pix.Amount{40, 45, 45}},
			"its id under another type":  {[]payment.Event{assigned, paid, paid}, []pix.Amount{-20, 40, 40}},
			"another type under its id":  {[]payment.Event{paid, assigned}, []pix.Amount{40, 40}},
			"failed, and then cancelled": {[]payment.Event{failed, cancelled}, []pix.Amount{100, 100}},
		} {
			c.Name = name
			must(c.DB.Exec(`UPDATE balance SET amount = 40, held = 60`))
			for i, e := range test.events {
				serve(c, signed(secret, time.Now(), must(json.Marshal(e))))
				var available pix.Amount
				if must(0, c.DB.QueryRow(`SELECT amount FROM balance`).Scan(&available)); available != test.available[i] {
					t.Errorf("%s: after event %d, %d is available; want %d", name, i, available, test.available[i])
				}
			}
		}

		// If the debit fails, the release is undone with it.
		c.Name, c.Apply = "failing", func(context.Context, *sql.Tx, payment.Event) error { return errors.New("disk full") }
		must(c.DB.Exec(`UPDATE balance SET amount = 40, held = 60`))
		serve(c, signed(secret, time.Now(), must(json.Marshal(paid))))
		expect(t, c, 40, "")
	})
}

func TestALostCursorIsReadAgainFromTheStart(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, c *client.Consumer) {
		must(0, c.CatchUp(t.Context(), history{"a", []int{0, 1, 2, 3}}))
		must(0, c.CatchUp(t.Context(), history{"b", nil}))
		expect(t, c, 0b1111, "a4")
		must(0, c.CatchUp(t.Context(), history{"b", []int{0, 4, 3, 2, 5}}))
		expect(t, c, 0b111111, "b5")

		c.Name = "another"
		must(0, c.CatchUp(t.Context(), history{"b", []int{0}}))
		expect(t, c, 0b111111+1, "b1")
	})
}

func TestFollowOutlastsFailuresAndStopsAtARefusal(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, c *client.Consumer) {
		reads, applies := 0, 0
		c.Apply = func(ctx context.Context, tx *sql.Tx, e payment.Event) error {
			if applies++; applies == 2 {
				return payment.Errorf(payment.NotFound, "Apply's own refusal is not the feed's")
			}
			return credit(ctx, tx, e)
		}
		err := c.Follow(t.Context(), feedFunc(func(paging payment.Paging) (none payment.Page[payment.Event], err error) {
			if reads++; reads == 1 {
				return none, payment.Errorf(payment.Unavailable, "down")
			} else if paging.After == "a4" {
				return none, payment.Errorf(payment.Unauthorized, "revoked")
			}
			return history{"a", []int{0, 1, 2, 3}}.Events(t.Context(), paging, 0)
		}))
		if payment.CodeOf(err) != payment.Unauthorized {
			t.Errorf("got %v", err)
		}
		expect(t, c, 0b1111, "a4")

		ctx, cancel := context.WithCancel(t.Context())
		err = c.Follow(ctx, feedFunc(func(payment.Paging) (none payment.Page[payment.Event], err error) {
			cancel()
			return none, nil
		}))
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestOnlySignedEventsAreApplied(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, c *client.Consumer) {
		now, body := time.Now(), must(json.Marshal(event(0)))
		altered := signed(secret, now, must(json.Marshal(event(1))))
		altered.Header = signed(secret, now, body).Header
		for name, test := range map[string]struct {
			request *http.Request
			want    int
		}{
			"unsigned":       {httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), 401},
			"another secret": {signed("whsec_b3RoZXI=", now, body), 401},
			"altered":        {altered, 401},
			"old":            {signed(secret, now.Add(-time.Hour), body), 401},
			"no id":          {signed(secret, now, []byte(`{}`)), 400},
			"too large":      {signed(secret, now, append(body, bytes.Repeat([]byte(" "), 1<<20)...)), 400},
		} {
			if got := serve(c, test.request); got != test.want {
				t.Errorf("%s: got %d, want %d", name, got, test.want)
			}
		}
		expect(t, c, 0, "")
		for _, bad := range []string{"", "whsec_", "whsec_not base64", "whsec_eA==", "whsec_" + strings.Repeat("A", 31) + "="} {
			if _, err := c.Handler(bad); err == nil {
				t.Errorf("the secret %q was taken", bad)
			}
		}
	})
}

var _ = []client.Feed{(*client.Client)(nil), (*pixonce.Gateway)(nil)}
