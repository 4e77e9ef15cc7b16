package providertest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

const (
	// scenarioTimeout only keeps a broken adapter from hanging the suite.
	scenarioTimeout = 2 * time.Minute
	// untilHealed makes what is late, lagging or pending wait for the scenario, not for the clock.
	untilHealed = time.Hour

	// orderAmount is not round, so that a wrong unit or a lost centavo shows.
	orderAmount pix.Amount = 1999
	personTaxID pix.TaxID  = "12345678909"
)

var payee = pix.Key{Type: pix.KeyEmail, Value: "seller@example.com"}

// bench is one scenario's adapter, sandbox and findings.
type bench struct {
	ctx      context.Context
	adapter  provider.Adapter
	provider Provider
	books    *books.Books
	began    time.Time

	serving atomic.Int64
	// oddReply, if set, replaces the reply to each request, once the request has run.
	oddReply atomic.Pointer[http.HandlerFunc]
	// spellings has, by its Key, the Spelling of each order that has one.
	spellings sync.Map

	mu         sync.Mutex
	problems   []string
	skipped    string
	deliveries []delivery
}

// delivery is a webhook, and what the adapter made of it.
type delivery struct {
	request *http.Request
	body    []byte
	seen    []provider.Observation
}

func (s scenario) play(ctx context.Context, subject Subject) (problems []string, skipped string) {
	ctx, cancel := context.WithTimeout(ctx, scenarioTimeout)
	defer cancel()
	b := &bench{ctx: ctx, began: time.Now()}
	options := s.options
	options.Dialect = subject.Dialect
	var err error
	if subject.Start != nil {
		b.provider, err = subject.Start(options)
	} else {
		b.provider, err = sandbox.New(options)
	}
	if err != nil {
		return []string{"starting the sandbox: " + err.Error()}, ""
	}
	b.books = b.provider.Books()
	server := httptest.NewServer(http.HandlerFunc(b.serve))
	receiver := httptest.NewServer(http.HandlerFunc(b.receive))

	// The scenario has a goroutine of its own, which stop and skip can end.
	var group sync.WaitGroup
	group.Go(func() {
		b.adapter, err = subject.New(server.URL)
		b.must("making the adapter", err)
		b.connect(receiver.URL + "/webhooks/main")
		s.run(b)
		b.heal()
		b.must("delivering the webhooks", b.provider.Flush(ctx))
	})
	group.Wait()
	if err := b.provider.Close(); err != nil {
		b.failf("closing the sandbox: %v", err)
	}
	server.Close()
	receiver.Close()
	return b.problems, b.skipped
}

func (b *bench) connect(url string) {
	if _, reads := b.adapter.(provider.WebhookReader); !reads {
		return
	}
	if registrar, ok := b.adapter.(provider.WebhookRegistrar); ok {
		b.must("registering the webhook", registrar.RegisterWebhook(b.ctx, url))
	} else {
		b.must("setting the webhook", b.provider.SetWebhook(url))
	}
}

func (b *bench) serve(w http.ResponseWriter, r *http.Request) {
	b.serving.Add(1)
	defer b.serving.Add(-1)
	if odd := b.oddReply.Load(); odd != nil {
		b.provider.ServeHTTP(httptest.NewRecorder(), r)
		(*odd)(w, r)
		return
	}
	b.provider.ServeHTTP(w, r)
}

// receive judges every webhook of every scenario.
func (b *bench) receive(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The sandbox has closed.
	}
	seen, err := b.adapter.(provider.WebhookReader).ReadWebhook(r, body)
	if err != nil {
		b.failf("an authentic webhook was refused: %v", err)
	}
	b.judgeItems("a webhook", seen)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.deliveries = append(b.deliveries, delivery{r.Clone(b.ctx), body, seen})
}

func (b *bench) failf(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.problems = append(b.problems, fmt.Sprintf(format, args...))
}

func (b *bench) stopf(format string, args ...any) {
	b.failf(format, args...)
	runtime.Goexit()
}

func (b *bench) must(doing string, err error) {
	if err != nil {
		b.stopf("%s: %v", doing, err)
	}
}

func (b *bench) skipUnless(offered bool, what string) {
	if !offered {
		b.skipped = "the adapter does not offer " + what
		runtime.Goexit()
	}
}

func (b *bench) inject(plan sandbox.Plan) {
	plan.Delay = untilHealed
	b.must("setting the faults", b.provider.SetFaults(plan))
}

// heal ends the faults, and waits until the sandbox has finished with every request.
func (b *bench) heal() {
	b.oddReply.Store(nil)
	b.waitUntil(func() bool {
		idle := b.serving.Load() == 0
		b.provider.Heal()
		return idle
	}, nil)
}

func (b *bench) waitUntil(holds func() bool, moot <-chan struct{}) {
	for !holds() {
		select {
		case <-time.After(time.Millisecond):
		case <-moot:
			return
		case <-b.ctx.Done():
			return
		}
	}
}

// impatient makes a call that gives up once the sandbox stalls it, as a timeout would.
func (b *bench) impatient(call func(context.Context)) {
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	stalled := b.provider.Injected()[sandbox.Slow]
	go func() {
		b.waitUntil(func() bool { return b.provider.Injected()[sandbox.Slow] > stalled }, ctx.Done())
		cancel()
	}()
	call(ctx)
}

var kinds = []payment.Kind{payment.Withdrawal, payment.Deposit, payment.Refund}

// order makes a new order, and for a refund the Pix that it sends back.
func (b *bench) order(kind payment.Kind) provider.Order {
	const description = `pedido "nº 7" <&> — “loja” 🎉`
	order := provider.Order{Kind: kind, Key: uuid.New(), Amount: orderAmount, Description: description, Since: b.began}
	switch kind {
	case payment.Withdrawal:
		order.PixKey = payee
	case payment.Deposit:
		order.ExpiresIn = 2 * time.Hour
	default:
		b.skipUnless(b.adapter.Traits().Refunds, "refunds")
		_, paid := b.paidCharge(3 * orderAmount)
		order.Original = paid.EndToEndID
	}
	return order
}

func (b *bench) paidCharge(amount pix.Amount) (provider.Order, books.Movement) {
	order := b.order(payment.Deposit)
	order.Amount = amount
	paid, err := b.books.PayCharge(b.place(order).Key, books.Payment{})
	b.must("paying the charge", err)
	return order, paid
}

// place sends an order with no fault, and gives the sandbox's record of it.
func (b *bench) place(order provider.Order) books.Record {
	seen := b.send(order)
	record, held := b.held(order)
	if !held || seen.Outcome != provider.Found {
		b.stopf("with no fault, a %s was not placed under its key: %s", order.Kind, describe(seen))
	}
	return record
}
