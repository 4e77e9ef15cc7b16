// Package sandbox plays a Pix provider over HTTP, with faults on demand. It keeps its own books,
// so a test can judge any integration by the money that really moved.
//
// Money that moves with no request from the client, such as a payer's Pix, a return or a fee, is
// played through Books. Its webhooks follow by themselves.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/audit"
	"github.com/pixonce/pixonce/sandbox/books"
)

// defaultCredential is the default for each id, secret, user and password.
const defaultCredential = "sandbox"

// Options configure a sandbox. The zero value works.
type Options struct {
	// Dialect is the provider whose wire to speak, one of Dialects; the default is "lbpay".
	Dialect string
	// Webhook is the URL to call back, until the client registers another. It may hold Basic
	// credentials as user:password@; the default for both is "sandbox".
	Webhook string
	// BooksFile keeps the books across restarts. Without it they live in memory.
	BooksFile string
	// ClientID and ClientSecret are what a client must present; the default for both is "sandbox".
	ClientID, ClientSecret string
	// RemoteControl opens /_sandbox, which has no authentication, to callers beyond loopback.
	RemoteControl bool
	// Traits say how the provider treats keys.
	Traits books.Traits
	// Opening is the account's opening balance; zero is ample.
	Opening pix.Amount
	// Now is the books' clock; the default is time.Now. Delays and retries run on real time.
	Now func() time.Time
}

// Sandbox serves a provider's API and, under /_sandbox, its own controls.
type Sandbox struct {
	options  Options
	books    *books.Books
	dialect  dialect
	mux      *http.ServeMux
	faults   injector
	quirks   atomic.Pointer[[]Quirk]
	tokens   tokens
	timers   timers
	audit    audit.Log
	webhooks *courier
	lagging  sync.Map // the keys that lookups miss
}

// Dialects lists the names that Options.Dialect takes.
func Dialects() []string { return slices.Sorted(maps.Keys(dialects)) }

// New starts a sandbox that injects no fault. Close it when done.
func New(options Options) (*Sandbox, error) {
	options.Dialect = cmp.Or(options.Dialect, "lbpay")
	options.ClientID = cmp.Or(options.ClientID, defaultCredential)
	options.ClientSecret = cmp.Or(options.ClientSecret, defaultCredential)
	newDialect, ok := dialects[options.Dialect]
	if !ok {
		return nil, fmt.Errorf("unknown dialect %q: use one of %s", options.Dialect, strings.Join(Dialects(), ", "))
	}
	s := &Sandbox{options: options, mux: http.NewServeMux()}
	s.webhooks = newCourier(s)
	if err := s.SetWebhook(options.Webhook); err != nil {
		return nil, err
	}
	var err error
	if s.books, err = openBooks(options); err != nil {
		return nil, err
	}
	s.dialect = newDialect(s)
	for _, r := range s.dialect.routes() {
		s.mux.HandleFunc(r.pattern, func(w http.ResponseWriter, request *http.Request) { s.serve(r, w, request) })
	}
	s.mux.Handle("/_sandbox/", s.controls())
	for _, record := range s.books.Pending() { // Left over from the last run.
		s.finishLater(record, Pending)
	}
	s.webhooks.start()
	return s, nil
}

func openBooks(options Options) (*books.Books, error) {
	// A random offset keeps apart the endToEndIds of two sandboxes, or two runs, that serve one gateway.
	o := books.Options{Now: options.Now, Traits: options.Traits, Opening: options.Opening, FirstSerial: rand.Uint64N(1 << 60)}
	if options.BooksFile == "" {
		return books.New(o), nil
	}
	return books.Open(options.BooksFile, o)
}

// ServeHTTP needs a real server, since it loses a request or a reply by aborting the connection.
func (s *Sandbox) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Books are the provider's own record, to read or to act on.
func (s *Sandbox) Books() *books.Books { return s.books }

// Audit reports where the client has broken the seven rules since the sandbox started. Ask once the
// client is idle: a lookup that it has yet to make counts against it.
func (s *Sandbox) Audit() audit.Report { return s.audit.Report(s.books) }

// Heal ends every fault, quirk and outage. Late requests land, pending payments finish, lookups catch up
// and delayed webhooks go out.
func (s *Sandbox) Heal() {
	s.faults.set(Plan{})
	s.quirks.Store(nil)
	s.SetOutage(false)
	s.timers.fireAll()
	for _, record := range s.books.Pending() {
		_, _ = s.books.Settle(record.Kind, record.Key) // Someone else may have just closed it.
	}
}

// Flush waits until every webhook that is due has had its 2xx.
func (s *Sandbox) Flush(ctx context.Context) error { return s.webhooks.flush(ctx) }

// Close stops deliveries and delays, and closes the books' file.
func (s *Sandbox) Close() error {
	s.webhooks.stop()
	s.timers.stop()
	return s.books.Close()
}
