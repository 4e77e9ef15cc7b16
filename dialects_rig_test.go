package pixonce_test

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

// wired is a gateway that reaches one dialect of the sandbox through its real adapter, over HTTP.
type wired struct {
	*pixonce.Gateway
	t          *testing.T
	dialect    string
	config     pixonce.Config
	bank       *sandbox.Sandbox
	books      *books.Books
	listener   net.Listener
	reconciled atomic.Bool
	// front, if set, serves the provider's API in the sandbox's place.
	front atomic.Pointer[http.HandlerFunc]

	// Webhooks wait here until a test delivers them.
	mu    sync.Mutex
	inbox []webhook
}

type webhook struct {
	target, body string
	header       http.Header
}

func wire(t *testing.T, dialect string, traits books.Traits, reconcileEvery time.Duration) *wired {
	const word = "sandbox"
	w := &wired{t: t, dialect: dialect}
	inbox := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.inbox = append(w.inbox, webhook{r.URL.RequestURI(), string(body), r.Header})
	}))
	w.bank = must(sandbox.New(sandbox.Options{Dialect: dialect, Traits: traits, Webhook: inbox.URL + "/webhooks/main?hmac=" + word}))
	w.books = w.bank.Books()
	api := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if front := w.front.Load(); front != nil && !strings.HasSuffix(r.URL.Path, "/token") {
			(*front)(out, r)
		} else {
			w.bank.ServeHTTP(out, r)
		}
	}))
	account := map[string]pixonce.Provider{
		"lbpay": {ClientID: word, ClientSecret: word, WebhookUser: word, WebhookPassword: word},
		"efi":   {ClientID: word, ClientSecret: word, PixKey: "shop@example.com", WebhookSecret: word},
		"woovi": {AppID: word, AccountID: word, WebhookSecret: word},
	}[dialect]
	account.Name, account.Kind, account.URL, account.PollInterval = "main", dialect, api.URL, 2*time.Millisecond
	w.config = pixonce.Config{Database: filepath.Join(t.TempDir(), "pixonce.db"), Providers: []pixonce.Provider{account},
		ReconcileEvery: cmp.Or(reconcileEvery, time.Hour), Logger: slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelDebug}))}
	w.Gateway, w.listener = must(pixonce.Open(t.Context(), w.config)), api.Listener
	t.Cleanup(func() {
		_, _ = w.Close(), w.bank.Close()
		api.Close()
		inbox.Close()
	})
	// The reconciliation at start-up would otherwise race the scenario.
	w.until("the first reconciliation", w.reconciled.Load)
	return w
}

// Write takes the gateway's log.
func (w *wired) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "msg=reconciled") {
		w.reconciled.Store(true)
	}
	return len(line), nil
}

func (w *wired) restart() {
	must(0, w.Close())
	w.Gateway = must(pixonce.Open(w.t.Context(), w.config))
}

func (w *wired) intercept(front http.HandlerFunc) { w.front.Store(&front) }

// pays reports whether a request is the one that sets money moving.
func (w *wired) pays(r *http.Request) bool {
	return r.Method != http.MethodGet && (w.dialect != "woovi" || !strings.HasSuffix(r.URL.Path, "/payment"))
}

// fault scripts the call that pays the next withdrawal. Delays last until the sandbox is healed.
func (w *wired) fault(fault sandbox.Fault) {
	script := []sandbox.Fault{fault}
	if w.dialect == "woovi" {
		script = []sandbox.Fault{sandbox.None, fault}
	}
	must(0, w.bank.SetFaults(sandbox.Plan{Next: script, Delay: time.Hour}))
}

// unknownKey answers a read as a provider would that holds nothing.
func (w *wired) unknownKey() http.HandlerFunc {
	if w.dialect != "woovi" {
		return answer(http.StatusNotFound, `{"code":"NOT_FOUND","type":"https://pix.bcb.gov.br/api/v2/error/PixEnviadoNaoEncontrado"}`)
	}
	empty := must(sandbox.New(sandbox.Options{Dialect: w.dialect}))
	w.t.Cleanup(func() { _ = empty.Close() })
	return empty.ServeHTTP
}

func answer(status int, body string) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) {
		out.WriteHeader(status)
		_, _ = io.WriteString(out, body)
	}
}

// rewrite changes the sandbox's replies.
func (w *wired) rewrite(change *strings.Replacer) {
	w.intercept(func(out http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		w.bank.ServeHTTP(reply, r)
		answer(reply.Code, change.Replace(reply.Body.String()))(out, r)
	})
}

// heard takes the webhooks that the sandbox has sent so far.
func (w *wired) heard() []webhook {
	must(0, w.bank.Flush(w.t.Context()))
	w.mu.Lock()
	defer w.mu.Unlock()
	all := w.inbox
	w.inbox = nil
	return all
}

func (w *wired) deliver(hooks ...webhook) {
	for _, hook := range hooks {
		request, reply := httptest.NewRequest(http.MethodPost, hook.target, strings.NewReader(hook.body)), httptest.NewRecorder()
		request.Header = hook.header.Clone()
		if w.Handler().ServeHTTP(reply, request); reply.Code/100 != 2 {
			w.t.Errorf("a webhook got %d: %s", reply.Code, hook.body)
		}
	}
}

func (w *wired) until(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting for %s; cases: %q", what, w.cases())
		}
	}
}

func (w *wired) withdraw(id string) payment.Receipt {
	return must(w.Withdraw(w.t.Context(), payment.WithdrawalRequest{ExternalID: id, Amount: 100, PixKey: "seller@example.com"}))
}

func (w *wired) get(id string) payment.Operation { return must(w.Operation(w.t.Context(), id, 0)) }

// ends waits for an operation's final status, which must be the one given.
func (w *wired) ends(id string, want payment.Status) payment.Operation {
	w.t.Helper()
	w.until(id+" to end", func() bool { return w.get(id).Status.Final() })
	op := w.get(id)
	if op.Status != want {
		w.t.Fatalf("%+v", op)
	}
	return op
}

// sees waits until the timeline of "w" has a step so many times.
func (w *wired) sees(step payment.StepType, times int) {
	w.t.Helper()
	w.until(fmt.Sprint(times, " of ", step), func() bool {
		steps := must(w.Timeline(w.t.Context(), "w", payment.Paging{Limit: payment.MaxPageSize})).Data
		return len(slices.DeleteFunc(steps, func(s payment.Step) bool { return s.Type != step })) >= times
	})
}

// deposit has "d", a charge of 100, made for ana, and paid with the given amount.
func (w *wired) deposit(paid pix.Amount) books.Movement {
	const id = "d"
	must(w.Deposit(w.t.Context(), payment.DepositRequest{ExternalID: id, Amount: 100, Wallet: "ana"}))
	w.until("the charge", func() bool { return w.get(id).BRCode != "" })
	charges, _ := w.books.ListRecords(books.Charge, books.Query{})
	return must(w.books.PayCharge(charges[len(charges)-1].Key, books.Payment{Amount: paid}))
}

func (w *wired) balance(wallet string) pix.Amount {
	held, _ := w.Wallet(w.t.Context(), wallet) // One that nothing has touched is not found.
	return held.Available
}

func (w *wired) cases() string {
	var types []string
	for _, open := range must(w.Cases(w.t.Context(), payment.Paging{})).Data {
		types = append(types, string(open.Type))
	}
	slices.Sort(types)
	return strings.Join(types, " ")
}

// tell gives the gateway a record of "w" that the sandbox would not.
func (w *wired) tell(state provider.State) {
	must(0, w.Observe(w.t.Context(), "main", provider.Observation{
		Outcome: provider.Found, Key: w.get("w").ProviderKey, Record: &provider.Record{Kind: payment.Withdrawal, State: state},
	}))
}

// outcome is where a scenario must end: what left by the sandbox's books, two balances, and the open cases.
type outcome struct {
	paid, ana, suspense pix.Amount
	cases               string
}

func (w *wired) outcome() outcome {
	got := outcome{ana: w.balance("ana"), suspense: w.balance(payment.Suspense), cases: w.cases()}
	for _, m := range w.books.Movements(0) {
		if m.Direction == books.Out {
			got.paid += m.Amount
		}
	}
	return got
}
