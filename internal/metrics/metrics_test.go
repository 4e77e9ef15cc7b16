package metrics_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/pixonce/pixonce/internal/batch"
	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/metrics"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/push"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type node struct {
	*metrics.Scraper
	t    *testing.T
	ctx  context.Context
	bank *direct.Adapter
}

func newNode(t *testing.T, database string, adjust ...func(*engine.Provider)) node {
	quiet, meter, bank := slog.New(slog.DiscardHandler), metrics.NewMeter("test"), direct.New(books.New(books.Options{}), direct.Options{})
	db := must(store.Open(t.Context(), database, store.Options{}))
	account := engine.Provider{Name: "main", Adapter: bank, PollInterval: time.Millisecond}
	for _, change := range adjust {
		change(&account)
	}
	e := engine.Start(engine.Config{Store: db, Meter: meter, Logger: quiet, Providers: []engine.Provider{account}})
	t.Cleanup(func() {
		e.Close()
		db.Close()
	})
	must(0, e.Do(t.Context(), core.Bind{}))
	pusher := must(push.New(e, []push.Subscriber{{Name: "backend", URL: "http://127.0.0.1:1", Secret: "whsec_" + strings.Repeat("A", 44)}}, quiet))
	must(0, pusher.Subscribe(t.Context())) // It never runs, so nothing is sent.
	e.Dispatch()
	return node{&metrics.Scraper{Meter: meter, Engine: e, Batches: batch.New(e, budget.Bulk, quiet), Pusher: pusher, Logger: quiet,
		LogBytes: func() int64 { return 4096 }}, t, t.Context(), bank}
}

func (n node) scrape() string {
	var out strings.Builder
	must(0, n.Write(n.ctx, &out))
	return out.String()
}

// shows requires each series to have its value; -1 stands for any above zero.
func (n node) shows(want map[string]float64) {
	n.t.Helper()
	text := n.scrape()
	for series, value := range want {
		found := regexp.MustCompile(`(?m)^pixonce_` + regexp.QuoteMeta(series) + ` (.+)$`).FindStringSubmatch(text)
		if found == nil {
			n.t.Errorf("there is no %s", series)
		} else if got := must(strconv.ParseFloat(found[1], 64)); got != value && (value != -1 || got <= 0) {
			n.t.Errorf("%s is %v, want %v", series, got, value)
		}
	}
}

func (n node) withdraw(id string) {
	must(n.Engine.Withdraw(n.ctx, payment.WithdrawalRequest{ExternalID: id, Amount: 100, PixKey: "ana@example.com"}))
}

func TestGaugesFollowTheDatabase(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		const oldest = `oldest_open_operation_seconds{queue="withdrawal"}`
		n := newNode(t, database)
		n.shows(map[string]float64{oldest: 0, "paused": 0, `open_cases{type="stuck"}`: 0, `last_reconciliation_timestamp_seconds{provider="main"}`: 0})

		must(0, n.Engine.Do(n.ctx, core.Pause{}))
		n.withdraw("first")
		n.withdraw("second")
		n.shows(map[string]float64{oldest: -1, `oldest_open_operation_seconds{queue="batch"}`: 0, "paused": 1, `open_operations{provider="main"}`: 2})
		must(n.Engine.Cancel(n.ctx, "second"))
		n.shows(map[string]float64{oldest: -1, `subscriber_backlog_events{subscriber="backend"}`: 1, `subscriber_lag_seconds{subscriber="backend"}`: -1})

		n.bank.Script(direct.Send, direct.LostReply)
		must(0, n.Engine.Do(n.ctx, &core.Resume{}))
		must(n.Engine.Operation(n.ctx, "first", time.Minute))
		must(n.bank.Books().ReceivePix(books.Payment{Amount: 5}))
		must(0, n.Engine.Observe(n.ctx, "main", n.bank.Webhooks()))
		n.shows(map[string]float64{
			oldest: 0, `open_cases{type="unmatched_pix"}`: 1, `provider_errors_total{provider="main"}`: 1, `events_total{type="withdrawal.succeeded"}`: 1,
			`provider_calls_total{call="send",outcome="unclear",provider="main"}`: 1, "commit_seconds_count": -1, "commit_failures_total": 0,
		})

		const file = "Chave Pix;Valor\nbia@example.com;1\n"
		preview := must(n.Batches.Preview(n.ctx, "maio", strings.NewReader(file)))
		_, _, err := n.Batches.Pay(n.ctx, "maio", strings.NewReader(file), preview.Confirmation(), "dora")
		must(0, err)
		must(0, n.Engine.Do(n.ctx, core.Recover{}))
		n.withdraw("third")
		n.shows(map[string]float64{oldest: -1, "recovering": 1, `open_batches{state="held"}`: 1, "database_readable": 1})
	})
}

func TestAPayoutThatAwaitsApprovalCountsAsLate(t *testing.T) {
	const oldest = `oldest_open_operation_seconds{queue="withdrawal"}`
	n := newNode(t, filepath.Join(t.TempDir(), "pixonce.db"), func(p *engine.Provider) { p.Timeout = 200 * time.Millisecond })
	must(0, n.Engine.Do(n.ctx, core.Pause{}))
	n.withdraw("w")
	must(0, n.Engine.Do(n.ctx, core.Recover{}))
	n.shows(map[string]float64{"recovering": 1})
	epoch := must(n.Engine.Store().Gateway(n.ctx)).Epoch
	must(0, n.Engine.Do(n.ctx, &core.Resume{Epoch: epoch, Checks: []payment.ProviderCheck{{Provider: "main"}}}))
	for began := time.Now(); must(n.Engine.Operation(n.ctx, "w", time.Millisecond)).Stage != payment.StageApproval; {
		if time.Since(began) > time.Minute {
			t.Fatal("it never came to await approval")
		}
	}
	n.shows(map[string]float64{oldest: -1, "recovering": 0, `open_operations{provider="main"}`: 1})

	_, _, err := n.Engine.Approve(n.ctx, "w", payment.ApproveRequest{Reason: "still owed"}, "dora")
	must(0, err)
	must(n.Engine.Operation(n.ctx, "w", time.Minute))
	n.shows(map[string]float64{oldest: 0, `open_operations{provider="main"}`: 0})
}

func TestAnotherSystemsMoneyOnASharedAccountFiresNoAlert(t *testing.T) {
	n := newNode(t, filepath.Join(t.TempDir(), "pixonce.db"), func(p *engine.Provider) { p.Shared = true })
	compare := func() {
		request := reconcile.Request{Provider: "main", From: time.Now().Add(-time.Hour), To: time.Now()}
		must((&reconcile.Reconciler{Engine: n.Engine}).Run(n.ctx, request))
	}
	compare()
	must(n.bank.Books().ReceivePix(books.Payment{Amount: 500}))
	must(0, n.Engine.Observe(n.ctx, "main", n.bank.Webhooks()))
	compare()
	if suspense := must(n.Engine.Wallet(n.ctx, payment.Suspense)); suspense.Available != 500 {
		t.Fatalf("the suspense account is %+v", suspense)
	}
	quiet := map[string]float64{
		`last_reconciliation_complete{provider="main"}`: 1, `last_reconciliation_differences{provider="main"}`: 0,
	}
	for _, kind := range payment.CaseTypes() {
		quiet[`open_cases{type="`+string(kind)+`"}`] = 0
	}
	n.shows(quiet)
}

func TestCountsOutliveTheDatabase(t *testing.T) {
	n := newNode(t, filepath.Join(t.TempDir(), "pixonce.db"))
	n.Engine.Store().Close()
	if n.Engine.Do(n.ctx, core.Pause{}) == nil {
		t.Fatal("a closed database took a write")
	}
	n.shows(map[string]float64{"database_readable": 0, "commit_failures_total": -1})
}

func TestAlertsAndManualMatchWhatIsServed(t *testing.T) {
	n := newNode(t, filepath.Join(t.TempDir(), "pixonce.db"))
	n.withdraw("w")
	must(n.Engine.Operation(n.ctx, "w", time.Minute))
	must((&reconcile.Reconciler{Engine: n.Engine}).Run(n.ctx, reconcile.Request{Provider: "main", From: time.Now().Add(-time.Hour), To: time.Now()}))
	n.Meter.Answered("GET /healthz", 200, time.Millisecond)
	n.shows(map[string]float64{`last_reconciliation_timestamp_seconds{provider="main"}`: -1, `last_reconciliation_complete{provider="main"}`: 1})
	served := n.scrape()
	if problems := must(promlint.New(strings.NewReader(served)).Lint()); len(problems) > 0 {
		t.Error(problems)
	}

	alerts, manual := string(must(os.ReadFile("../../deploy/alerts.yml"))), string(must(os.ReadFile("../../docs/operations.md")))
	for _, name := range regexp.MustCompile(`pixonce_\w+`).FindAllString(alerts+manual, -1) {
		if !regexp.MustCompile(`\b` + name + `[ {]`).MatchString(served) {
			t.Errorf("%s is not served", name)
		}
	}
	for _, name := range regexp.MustCompile(`# TYPE (pixonce_\w+)|alert: (\w+)`).FindAllStringSubmatch(served+alerts, -1) {
		if !strings.Contains(manual, "`"+name[1]+name[2]+"`") {
			t.Errorf("docs/operations.md does not explain %s", name[1]+name[2])
		}
	}
}

func TestEveryCaseTypeHasARunbook(t *testing.T) {
	manual, source := string(must(os.ReadFile("../../docs/operations.md"))), must(os.ReadFile("../../payment/case.go"))
	types := regexp.MustCompile(`CaseType = "(\w+)"`).FindAllSubmatch(source, -1)
	if len(types) != len(payment.CaseTypes()) {
		t.Errorf("%d types are declared, and %d have advice", len(types), len(payment.CaseTypes()))
	}
	for _, kind := range types {
		_, runbook, found := strings.Cut(manual, "\n### `"+string(kind[1])+"`\n")
		runbook, _, _ = strings.Cut(runbook, "\n#")
		if !found {
			t.Errorf("docs/operations.md has no runbook for %s", kind[1])
		}
		for _, action := range payment.CaseType(kind[1]).Actions() {
			if found && !strings.Contains(runbook, "`"+string(action)+"`") {
				t.Errorf("the runbook for %s does not say when to use %s", kind[1], action)
			}
		}
	}
}
