package push

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/logtest"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

const (
	secret = "whsec_cGl4b25jZSB0ZXN0IHNlY3JldCBvZiAzMiBieXRlcyE="
	quick  = pace(20 * time.Millisecond)
)

// node is a gateway that pushes. Its events are transfers, told apart by their amounts.
type node struct {
	*Pusher
	t    testing.TB
	logs logtest.Buffer
	stop func()
}

func sqlite(t testing.TB) string { return filepath.Join(t.TempDir(), "pixonce.db") }

func openNode(t testing.TB, database string, p pace, subscribers ...Subscriber) *node {
	n := &node{t: t, stop: func() {}}
	log := slog.New(slog.NewTextHandler(&n.logs, nil))
	db := must(store.Open(t.Context(), database, store.Options{}))
	e := engine.Start(engine.Config{Store: db, Logger: log})
	n.Pusher = must(New(e, subscribers, log))
	n.pace = p
	check(n.Subscribe(t.Context()))
	t.Cleanup(func() {
		n.stop()
		e.Close()
		check(db.Close())
	})
	return n
}

func (n *node) start() *node {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { n.Run(ctx) })
	n.stop = func() {
		cancel()
		running.Wait()
	}
	return n
}

// emit stores an event for each amount from first to last.
func (n *node) emit(first, last pix.Amount) {
	var transfers []core.Command
	for amount := first; amount <= last; amount++ {
		transfers = append(transfers, must(n.store.Secret().Transfer(payment.TransferRequest{
			ExternalID: uuid.NewString(), From: payment.Business, To: "ana", Amount: amount, Description: "<pão> & café"})))
	}
	must(n.engine.DoAll(n.t.Context(), transfers))
}

func (n *node) status(i int) SubscriberStatus { return must(n.Status(n.t.Context()))[i] }

// awaitStatus waits until a subscriber has no backlog, and these failures.
func (n *node) awaitStatus(i int, retrying, givenUp int64) {
	n.t.Helper()
	eventually(n.t, "the subscriber's status", func() bool {
		return n.status(i) == SubscriberStatus{Name: n.endpoints[i].Name, Retrying: retrying, GivenUp: givenUp}
	})
}

// receiver is a subscriber that checks each signature with the library.
type receiver struct {
	Subscriber
	t        testing.TB
	mu       sync.Mutex
	answer   func(amount pix.Amount, w http.ResponseWriter, r *http.Request) (status int)
	tries    map[pix.Amount][]time.Time
	accepted map[pix.Amount][]byte
	requests int
}

func newReceiver(t testing.TB) *receiver {
	r := &receiver{t: t, tries: map[pix.Amount][]time.Time{}, accepted: map[pix.Amount][]byte{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.Subscriber = Subscriber{URL: server.URL, Secret: secret, Timeout: time.Minute}
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the node has stopped
	}
	var event payment.Event
	check(json.Unmarshal(body, &event))
	if err := must(webhooks.NewWebhook(secret)).Verify(body, request.Header); err != nil || request.Header.Get("webhook-id") != event.ID {
		r.t.Errorf("a request is not signed as event %s: %v", event.ID, err)
	}
	amount, status := event.Operation.Amount, http.StatusNoContent
	r.mu.Lock()
	r.requests, r.tries[amount] = r.requests+1, append(r.tries[amount], time.Now())
	answer := r.answer
	r.mu.Unlock()
	if answer != nil {
		status = answer(amount, w, request)
	}
	if status/100 == 2 {
		r.locked(func() { r.accepted[amount] = body })
	}
	w.WriteHeader(status)
}

func (r *receiver) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// refuse answers 500 to the amounts from first to last.
func (r *receiver) refuse(first, last pix.Amount) {
	r.locked(func() {
		r.answer = func(amount pix.Amount, _ http.ResponseWriter, _ *http.Request) int {
			if amount >= first && amount <= last {
				return http.StatusInternalServerError
			}
			return http.StatusOK
		}
	})
}

func (r *receiver) heal() { r.refuse(0, 0) }

func (r *receiver) counts() (requests, accepted int) {
	r.locked(func() { requests, accepted = r.requests, len(r.accepted) })
	return requests, accepted
}

func (r *receiver) await(accepted int) {
	r.t.Helper()
	eventually(r.t, "the events to be accepted", func() bool { _, got := r.counts(); return got == accepted })
}

func (r *receiver) awaitRequests(least int) {
	r.t.Helper()
	eventually(r.t, "the requests", func() bool { got, _ := r.counts(); return got >= least })
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(3 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
