package check_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/check"
	"github.com/pixonce/pixonce/provider/efi"
	"github.com/pixonce/pixonce/provider/lbpay"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

var payee = pix.Key{Type: pix.KeyEmail, Value: "me@example.com"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, dialect string, options sandbox.Options) (*sandbox.Sandbox, provider.Adapter) {
	options.Dialect = dialect
	s := must(sandbox.New(options))
	server := httptest.NewServer(s)
	t.Cleanup(func() { _ = s.Close(); server.Close() })
	if dialect == "efi" {
		return s, must(efi.New(efi.Config{URL: server.URL, ClientID: "sandbox", ClientSecret: "sandbox", PixKey: "shop@example.com"}))
	}
	if dialect == "woovi" {
		return s, must(woovi.New(woovi.Config{URL: server.URL, AppID: "sandbox", AccountID: "sandbox"}))
	}
	return s, must(lbpay.New(lbpay.Config{URL: server.URL, ClientID: "sandbox", ClientSecret: "sandbox"}))
}

func quick() check.Options {
	return check.Options{Payee: payee, PollInterval: time.Millisecond, Patience: 20 * time.Millisecond}
}

func spent(s *sandbox.Sandbox) (sum pix.Amount) {
	for _, m := range s.Books().Movements(0) {
		if m.Type == books.PixSent {
			sum += m.Amount
		}
	}
	return sum
}

// marks writes one character for each result: + held, x broken, ! blocked, - not tried.
func marks(results []check.Result) (text string) {
	for _, result := range results {
		text += map[check.Verdict]string{check.Held: "+", check.Broken: "x", check.Blocked: "!", check.NotTried: "-"}[result.Verdict]
	}
	return text
}

func TestSoundProvidersPassForOneCentavoAndOnlyOnce(t *testing.T) {
	for dialect, maxSpend := range map[string]pix.Amount{"lbpay": 500, "efi": 500, "woovi": 400} {
		s, adapter := open(t, dialect, sandbox.Options{})
		plan := must(check.NewPlan(adapter, quick()))
		if spent(s) != 0 || plan.Spend != 1 || plan.MaxSpend != maxSpend {
			t.Errorf("%s: the plan is %+v", dialect, plan)
		}
		plan.Payee.Value, plan.PayoutKey = "other@example.com", uuid.New()
		results := slices.Collect(plan.Run(t.Context()))
		if !check.Passed(results) || check.Passed(results[:7]) || check.Passed(nil) || s.Books().Movements(0)[0].PixKey != payee.Value {
			t.Errorf("%s: %+v", dialect, results)
		}
		if again := slices.Collect(plan.Run(t.Context())); marks(again) != "--------" || check.Passed(again) || spent(s) != 1 {
			t.Errorf("%s: a second run gave %s, and %s was spent", dialect, marks(again), spent(s))
		}
	}
}

// quirks are the ways in which a provider may differ from what its adapter assumes.
type quirks struct {
	reais, hideCharge           bool // amounts are in reais; the BR Code does not show it
	paysReplay, paysChange      bool
	showsSecond                 bool // the reply to a paid replay is the second payment
	noBalance, noMemory         bool
	vagueLookup, blindLookup    bool // an unknown key is unclear; every key is unknown
	ignoresOwner, feignsRefusal bool // a wrong taxId is paid; and the reply says that it was refused
	fee                         pix.Amount
	// neighbour is what someone else pays out of the account during each replay.
	neighbour pix.Amount
}

type quirky struct {
	provider.Adapter
	quirks
	books *books.Books
}

func (q quirky) Traits() provider.Traits {
	traits := q.Adapter.Traits()
	if q.noMemory {
		traits.KeyMemory = 0
	}
	return traits
}

func (q quirky) scaled(order provider.Order, call func(provider.Order) provider.Observation) provider.Observation {
	if !q.reais || (q.hideCharge && order.Kind == payment.Deposit) {
		return call(order)
	}
	order.Amount *= 100
	seen := call(order)
	if seen.Record != nil {
		seen.Record.Amount /= 100
	}
	return seen
}

func (q quirky) Send(ctx context.Context, order provider.Order) provider.Observation {
	return q.scaled(order, func(order provider.Order) provider.Observation {
		first, used := q.books.Lookup(books.Payout, order.Key.String())
		if !used && order.Kind == payment.Withdrawal && q.fee > 0 {
			must(q.books.ChargeFee(q.fee))
		}
		if used && q.neighbour > 0 {
			must(q.books.ChargeFee(q.neighbour))
		}
		if used && (q.paysReplay || (q.paysChange && order.Amount != first.Amount)) {
			second := order
			second.Key = uuid.New()
			if seen := q.Adapter.Send(ctx, second); q.showsSecond {
				return seen
			}
		}
		if q.ignoresOwner && order.TaxID != "" {
			if order.TaxID = ""; q.feignsRefusal {
				q.Adapter.Send(ctx, order)
				return provider.Observation{Outcome: provider.Refused}
			}
		}
		return q.Adapter.Send(ctx, order)
	})
}

func (q quirky) Lookup(ctx context.Context, order provider.Order) provider.Observation {
	seen := q.scaled(order, func(order provider.Order) provider.Observation { return q.Adapter.Lookup(ctx, order) })
	if q.vagueLookup && seen.Outcome == provider.NoSuchKey {
		seen.Outcome = provider.Unclear
	}
	if q.blindLookup {
		return provider.Observation{Outcome: provider.NoSuchKey}
	}
	return seen
}

func (q quirky) Balance(context.Context) (pix.Amount, error) {
	if q.noBalance {
		return 0, errors.New("no scope")
	}
	return q.books.Balance(), nil
}

func TestFindsWhatIsBrokenAndStopsSpending(t *testing.T) {
	for _, test := range []struct {
		quirks   quirks
		received pix.Amount // what the user says arrived; zero if nobody can be asked
		want     string
		spends   pix.Amount
	}{
		{quirks{reais: true}, 0, "++x-----", 0},
		{quirks{reais: true, hideCharge: true, paysReplay: true}, 0, "++++x---", 100},
		{quirks{reais: true, hideCharge: true, fee: 85}, 0, "++++----", 100},
		{quirks{reais: true, hideCharge: true, noBalance: true}, 100, "++++x---", 100},
		{quirks{paysReplay: true}, 0, "+++++x--", 2},
		{quirks{paysReplay: true, showsSecond: true, noBalance: true}, 1, "+++++x--", 2},
		{quirks{paysChange: true}, 0, "++++++x-", 3},
		{quirks{vagueLookup: true}, 0, "+!+++++-", 1},
		{quirks{blindLookup: true}, 0, "++xx----", 1},
		{quirks{ignoresOwner: true}, 0, "+++++++x", 2},
		{quirks{ignoresOwner: true, feignsRefusal: true}, 0, "+++++++x", 2},
		{quirks{noBalance: true}, 0, "++++---+", 1},
		{quirks{noBalance: true}, 1, "+++++--+", 1},
		{quirks{paysReplay: true, showsSecond: true, noBalance: true}, 0, "++++-x--", 2},
		{quirks{fee: 85}, 0, "++++++++", 1},
		{quirks{neighbour: 5000}, 0, "+++++---", 1},
		{quirks{fee: 100}, 0, "++++----", 1},
		{quirks{fee: 100}, 1, "++++++++", 1},
		{quirks{fee: 99}, 1, "++++++++", 1},
		{quirks{noMemory: true, paysReplay: true}, 0, "+++++--+", 1},
		// The worst case: everything is wrong, nothing shows it, and the user misreads the receipt.
		{quirks{reais: true, hideCharge: true, paysReplay: true, noBalance: true, ignoresOwner: true}, 1, "+++++--x", 500},
	} {
		t.Run(fmt.Sprintf("%+v", test.quirks), func(t *testing.T) {
			s, adapter := open(t, "lbpay", sandbox.Options{})
			options := quick()
			if test.received != 0 {
				options.AskReceived = func(context.Context) (pix.Amount, error) { return test.received, nil }
			}
			plan := must(check.NewPlan(quirky{adapter, test.quirks, s.Books()}, options))
			results := slices.Collect(plan.Run(t.Context()))
			passes := test.want == "++++++++" || test.quirks.noMemory
			if marks(results) != test.want || spent(s) != test.spends || spent(s) > plan.MaxSpend || check.Passed(results) != passes {
				t.Errorf("got %s for %s, want %s for %s: %+v", marks(results), spent(s), test.want, test.spends, results)
			}
		})
	}
}

// paysReplays makes a second payment for each replay, and says nothing of it.
type paysReplays struct {
	provider.Adapter
	provider.Lister
	provider.BalanceReader
	books *books.Books
}

func (p paysReplays) Send(ctx context.Context, order provider.Order) provider.Observation {
	if order.Kind == payment.Withdrawal && len(p.books.Movements(0)) > 0 {
		must(p.books.PortalPayout(order.Amount, order.PixKey.Value))
	}
	return p.Adapter.Send(ctx, order)
}

func TestTheListStandsInForABalanceThatNeverMoves(t *testing.T) {
	for dialect, sound := range map[string]string{"efi": "++++-+++", "woovi": "++++-++-"} {
		for _, want := range []string{sound, "++++-x--"} {
			s, adapter := open(t, dialect, sandbox.Options{})
			must(0, s.SetQuirks(sandbox.ZeroBalance))
			if want != sound {
				adapter = paysReplays{adapter, adapter.(provider.Lister), adapter.(provider.BalanceReader), s.Books()}
			}
			results := slices.Collect(must(check.NewPlan(adapter, quick())).Run(t.Context()))
			if marks(results) != want || check.Passed(results) {
				t.Errorf("%s: want %s, got %+v", dialect, want, results)
			}
		}
	}
}

func TestNoFaultMakesItSpendMoreOrDisprovesAnything(t *testing.T) {
	for _, dialect := range []string{"lbpay", "woovi"} {
		for _, fault := range sandbox.KnownFaults() {
			for position := range 5 {
				t.Run(fmt.Sprint(dialect, "/", fault, "/", position), func(t *testing.T) {
					t.Parallel()
					s, adapter := open(t, dialect, sandbox.Options{})
					script := append(slices.Repeat([]sandbox.Fault{sandbox.None}, position), fault)
					must(0, s.SetFaults(sandbox.Plan{Next: script, Delay: 3 * time.Millisecond}))
					results := slices.Collect(must(check.NewPlan(adapter, quick())).Run(t.Context()))
					if s.Heal(); spent(s) > 1 || (check.Passed(results) && spent(s) != 1) || strings.Contains(marks(results), "x") {
						t.Errorf("%s spent %s", marks(results), spent(s))
					}
				})
			}
		}
	}
}

func TestAnOutageDisprovesNothing(t *testing.T) {
	for _, dialect := range sandbox.Dialects() {
		for begins := range 7 {
			s, adapter := open(t, dialect, sandbox.Options{})
			var results []check.Result
			s.SetOutage(begins == 0)
			for result := range must(check.NewPlan(adapter, quick())).Run(t.Context()) {
				results = append(results, result)
				s.SetOutage(len(results) >= begins)
			}
			if check.Passed(results) || strings.Contains(marks(results), "x") {
				t.Errorf("%s, down after %d trials: %+v", dialect, begins, results)
			}
		}
	}
}

func TestAnInterruptionHidesNoDisproof(t *testing.T) {
	s, adapter := open(t, "lbpay", sandbox.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options := quick()
	options.AskReceived = func(context.Context) (pix.Amount, error) { cancel(); return 100, nil }
	plan := must(check.NewPlan(quirky{adapter, quirks{noBalance: true}, s.Books()}, options))
	if got := marks(slices.Collect(plan.Run(ctx))); got != "++++x---" {
		t.Errorf("got %s", got)
	}

	options.AskReceived = func(context.Context) (pix.Amount, error) { return 0, context.Canceled }
	plan = must(check.NewPlan(quirky{adapter, quirks{reais: true, hideCharge: true}, s.Books()}, options))
	if got := marks(slices.Collect(plan.Run(t.Context()))); got != "++++x---" {
		t.Errorf("with the question unanswered, got %s", got)
	}
}

func TestWrongCredentialsTryNothingElse(t *testing.T) {
	for _, dialect := range []string{"lbpay", "woovi"} {
		_, adapter := open(t, dialect, sandbox.Options{ClientSecret: "another"})
		results := slices.Collect(must(check.NewPlan(adapter, quick())).Run(t.Context()))
		if marks(results) != "!-------" || !strings.Contains(results[0].Evidence, "401") {
			t.Errorf("%s: %+v", dialect, results)
		}
	}
}

func TestInterruptionSendsNothingMore(t *testing.T) {
	s, adapter := open(t, "lbpay", sandbox.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var results []check.Result
	for result := range must(check.NewPlan(adapter, quick())).Run(ctx) {
		if results = append(results, result); result.Assumption == check.Charge {
			cancel()
		}
	}
	if marks(results) != "+++-----" || spent(s) != 0 {
		t.Errorf("%s spent %s", marks(results), spent(s))
	}
}

func TestPlanNeedsAClearPayee(t *testing.T) {
	_, adapter := open(t, "lbpay", sandbox.Options{})
	for _, key := range []pix.Key{{}, {Value: "nobody"}, {Value: "11987654374"}} {
		if _, err := check.NewPlan(adapter, check.Options{Payee: key}); err == nil || !strings.Contains(err.Error(), "Pix key") {
			t.Errorf("%+v: %v", key, err)
		}
	}
}
