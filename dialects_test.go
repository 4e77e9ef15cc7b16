package pixonce_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

// scenario is a known way to lose money that depends on a provider's wire.
type scenario struct {
	name string
	// only names the dialects that can play it, if not all can: LB Pay has no list, and no event for a return.
	only      string
	traits    books.Traits
	reconcile bool
	play      func(*wired)
	want      outcome
}

func TestFaultsOnEveryDialect(t *testing.T) {
	for _, s := range slices.Concat(sendingScenarios, resendScenarios(), receivingScenarios, quirkScenarios) {
		for _, dialect := range []string{"lbpay", "efi", "woovi"} {
			if s.only != "" && !strings.Contains(s.only, dialect) {
				continue
			}
			t.Run(s.name+"/"+dialect, func(t *testing.T) {
				t.Parallel()
				w := wire(t, dialect, s.traits, map[bool]time.Duration{true: 50 * time.Millisecond}[s.reconcile])
				s.play(w)
				w.deliver(w.heard()...)
				var got outcome
				defer func() { t.Logf("got %+v, want %+v", got, s.want) }()
				w.until("the outcome", func() bool { got = w.outcome(); return got == s.want })
			})
		}
	}
}

// payUnheard pays "w" and drops the reply. From then on, next serves every call.
func (w *wired) payUnheard(next http.HandlerFunc) {
	var paid atomic.Bool
	w.intercept(func(out http.ResponseWriter, r *http.Request) {
		switch {
		case paid.Load():
			next(out, r)
		case w.pays(r):
			paid.Store(true)
			w.bank.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			w.bank.ServeHTTP(out, r)
		}
	})
	w.withdraw("w")
}

// recovers lets calls through again, and requires that "w" then succeeds with the sandbox's Pix.
func (w *wired) recovers() {
	w.t.Helper()
	w.front.Store(nil)
	w.bank.Heal()
	if op := w.ends("w", payment.Succeeded); op.EndToEndID != w.books.Movements(0)[0].EndToEndID {
		w.t.Errorf("%+v", op)
	}
}

var sendingScenarios = []scenario{
	{name: "lost reply, restart, replay and twin", want: outcome{paid: 200}, play: func(w *wired) {
		w.payUnheard(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		w.sees(payment.StepUnclear, 2)
		w.restart()
		if again := w.withdraw("w"); !again.Replayed || again.Stage != payment.StageUnknown {
			w.t.Errorf("%+v", again)
		}
		w.recovers()
		w.withdraw("twin")
		w.ends("twin", payment.Succeeded)
	}},
	{name: "paid, then nobody listens", want: outcome{paid: 100}, play: func(w *wired) {
		w.payUnheard(func(http.ResponseWriter, *http.Request) { _ = w.listener.Close(); panic(http.ErrAbortHandler) })
		if w.sees(payment.StepNotSent, 2); w.get("w").Stage != payment.StageUnknown {
			w.t.Errorf("%+v", w.get("w"))
		}
		w.deliver(w.heard()...)
		w.recovers()
	}},
	{name: "paid, then only 502 pages", want: outcome{paid: 100}, play: func(w *wired) {
		w.config.StuckAfter = 20 * time.Millisecond
		w.restart()
		w.payUnheard(answer(http.StatusBadGateway, "<html>Bad Gateway</html>"))
		w.until("one case", func() bool { return w.cases() == "provider_down" || w.cases() == "stuck" })
		w.recovers()
	}},
	{name: "webhook before a reply that says pending", want: outcome{paid: 100}, play: func(w *wired) {
		w.fault(sandbox.EarlyWebhook)
		reply := make(chan struct{})
		defer close(reply)
		w.intercept(func(out http.ResponseWriter, r *http.Request) {
			if w.bank.ServeHTTP(out, r); w.pays(r) {
				<-reply // The server buffers the reply until then.
			}
		})
		w.withdraw("w")
		w.until("the webhook to settle it", func() bool { w.deliver(w.heard()...); return w.get("w").Status.Final() })
		reply <- struct{}{}
		w.sees(payment.StepInProgress, 1)
		w.recovers()
	}},
	{name: "lookup, webhooks and replays at once; then a failure that the lookup denies", want: outcome{paid: 100}, play: func(w *wired) {
		w.fault(sandbox.Stuck)
		w.withdraw("w")
		w.sees(payment.StepInProgress, 1)
		w.bank.Heal()
		var group sync.WaitGroup
		paid := w.heard()[0]
		for range 4 {
			group.Go(func() { w.deliver(paid); w.tell(provider.InProgress); w.withdraw("w") })
		}
		group.Wait()
		if events := must(w.Events(w.t.Context(), payment.Paging{}, 0)).Data; len(events) != 1 {
			w.t.Errorf("%+v", events)
		}
		paid.body = strings.NewReplacer("Success", "Failed", "success", "failed", "CONFIRMED", "FAILED", "REALIZADO", "NAO_REALIZADO").Replace(paid.body)
		w.deliver(paid)
		w.recovers()
	}},
	{name: "settled by a list alone", only: "efi woovi", reconcile: true, want: outcome{paid: 100}, play: func(w *wired) {
		w.payUnheard(func(out http.ResponseWriter, r *http.Request) {
			if !r.URL.Query().Has("inicio") && !r.URL.Query().Has("start") {
				panic(http.ErrAbortHandler)
			}
			w.bank.ServeHTTP(out, r)
		})
		w.ends("w", payment.Succeeded)
		w.recovers()
	}},
	{name: "in progress, then a lagging lookup", want: outcome{paid: 100}, play: func(w *wired) {
		w.fault(sandbox.Stuck)
		w.withdraw("w")
		w.sees(payment.StepInProgress, 1)
		unknown := w.unknownKey()
		w.intercept(func(out http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet {
				w.t.Error("it was sent again")
			}
			unknown(out, r)
		})
		w.sees(payment.StepNoSuchKey, 3)
		w.recovers()
	}},
	{name: "lost request", want: outcome{paid: 100}, play: func(w *wired) {
		must(0, w.bank.SetFaults(sandbox.Plan{Next: []sandbox.Fault{sandbox.LostRequest}}))
		w.withdraw("w")
		w.ends("w", payment.Succeeded)
	}},
	{name: "lost request, and a list too long to read", only: "woovi", want: outcome{paid: 100}, play: func(w *wired) {
		for i := range 101 {
			must(w.books.Place(books.Order{Kind: books.Payout, Key: fmt.Sprint(i), Amount: 1, PixKey: "other@example.com"}, books.KeepDraft))
		}
		w.intercept(func(out http.ResponseWriter, r *http.Request) {
			if skip := r.URL.Query().Get("skip"); skip != "" && skip != "0" {
				panic(http.ErrAbortHandler)
			}
			w.bank.ServeHTTP(out, r)
		})
		must(0, w.bank.SetFaults(sandbox.Plan{Next: []sandbox.Fault{sandbox.LostRequest}}))
		w.withdraw("w")
		w.ends("w", payment.Succeeded)
	}},
	{name: "late request, and a refused resend", traits: books.Traits{ValidatesFirst: true}, want: outcome{paid: 100}, play: func(w *wired) {
		script := []sandbox.Fault{sandbox.LateRequest, sandbox.Refused}
		if w.dialect == "woovi" {
			// The draft exists, so the resend can be refused only before its key is recognised.
			script = []sandbox.Fault{sandbox.None, sandbox.LateRequest, sandbox.Refused}
		}
		must(0, w.bank.SetFaults(sandbox.Plan{Next: script, Delay: time.Hour}))
		w.withdraw("w")
		w.until("review", func() bool { return w.cases() == "refused_in_doubt" })
		w.recovers()
	}},
	{name: "two sends in doubt, and one fails", only: "efi", traits: books.Traits{FailureFreesKey: true}, want: outcome{paid: 100}, play: func(w *wired) {
		must(0, w.bank.SetFaults(sandbox.Plan{Next: []sandbox.Fault{sandbox.LateRequest, sandbox.Failed}, Delay: time.Hour}))
		w.withdraw("w")
		w.until("review", func() bool { return w.cases() == "failed_in_doubt" })
		w.recovers()
	}},
	{name: "no funds, in words that we do not know", want: outcome{paid: 100}, play: func(w *wired) {
		w.intercept(func(out http.ResponseWriter, r *http.Request) {
			if w.pays(r) {
				answer(http.StatusUnprocessableEntity, `{"nome":"sem_fundos","code":"NO_FUNDS","error":"Sem fundos"}`)(out, r)
			} else {
				w.bank.ServeHTTP(out, r)
			}
		})
		w.withdraw("w")
		w.sees(payment.StepSent, 3)
		w.recovers()
	}},
}

// resendScenarios pay the first send unheard, hide it from lookups, and turn the resend down.
func resendScenarios() (all []scenario) {
	const anyDialect = `{"code":%q,"nome":%q,"error":%q}`
	for name, refusal := range map[string]http.HandlerFunc{
		"400":        answer(400, fmt.Sprintf(anyDialect, "INVALID_REQUEST", "valor_invalido", "Valor inválido")),
		"401":        answer(401, fmt.Sprintf(anyDialect, "UNAUTHORIZED", "", "appID inválido")),
		"409":        answer(409, fmt.Sprintf(anyDialect, "CONFLICT", "id_envio_duplicado", "Já existe")),
		"no balance": answer(422, fmt.Sprintf(anyDialect, "INSUFFICIENT_BALANCE", "saldo_insuficiente", "Sem saldo")),
	} {
		all = append(all, scenario{name: "paid, and the resend gets " + name, want: outcome{paid: 100}, play: func(w *wired) {
			unknown := w.unknownKey()
			w.payUnheard(func(out http.ResponseWriter, r *http.Request) {
				map[bool]http.HandlerFunc{true: unknown, false: refusal}[r.Method == http.MethodGet](out, r)
			})
			w.sees(payment.StepSent, 2)
			w.sees(payment.StepNoSuchKey, 3)
			w.recovers()
		}})
	}
	return all
}

var receivingScenarios = []scenario{
	{name: "a charge of 100 is paid 1", want: outcome{suspense: 1, cases: "wrong_amount"}, play: func(w *wired) {
		w.deposit(1)
		w.until("the case", func() bool { return w.cases() != "" })
	}},
	{name: "one refund three times, its reply lost", want: outcome{paid: 60, ana: 40}, play: func(w *wired) {
		request := payment.RefundRequest{ExternalID: "r", EndToEndID: w.deposit(100).EndToEndID, Amount: 60}
		w.ends("d", payment.Succeeded)
		must(0, w.bank.SetFaults(sandbox.Plan{Next: []sandbox.Fault{sandbox.LostRequest, sandbox.LostReply}}))
		for range 3 {
			must(w.Refund(w.t.Context(), request))
		}
		request.ExternalID = "another"
		must(w.Refund(w.t.Context(), request))
		w.ends("another", payment.Failed)
		w.ends("r", payment.Succeeded)
	}},
	{name: "a return and a failed one, backwards and twice", only: "efi woovi", want: outcome{paid: 30, ana: 70, cases: "unrequested_return"}, play: func(w *wired) {
		original := w.deposit(100).EndToEndID
		must(w.books.Return(original, 30))
		must(w.books.Place(books.Order{Kind: books.Refund, Key: "portal", Original: original, Amount: 20}, books.Fail))
		hooks := w.heard()
		slices.Reverse(hooks)
		w.deliver(slices.Repeat(hooks, 2)...)
	}},
	{name: "a Pix shows only in the list, beside an unreadable row", only: "efi woovi", reconcile: true, want: outcome{suspense: 7, cases: "unmatched_pix unreadable_message"}, play: func(w *wired) {
		w.rewrite(strings.NewReplacer(`"1.98"`, `"1,98"`, `"value":198`, `"value":"1,98"`))
		must(0, w.bank.SetFaults(sandbox.Plan{Rates: map[sandbox.Fault]float64{sandbox.MissingWebhook: 1}}))
		must(w.books.ReceivePix(books.Payment{Amount: 198}))
		must(w.books.ReceivePix(books.Payment{Amount: 7}))
	}},
	{name: "a webhook with a malformed amount", want: outcome{ana: 100, cases: "unreadable_message"}, play: func(w *wired) {
		w.deposit(100)
		spoilt := w.heard()[0]
		spoilt.body = regexp.MustCompile(`("amount"|"value"|"valor"):("1.00"|100)`).ReplaceAllString(spoilt.body, `$1:"1e2"`)
		w.deliver(spoilt)
	}},
	{name: "a callback to /pix with known, new and malformed items", only: "efi", want: outcome{suspense: 19800 + 3990, cases: "unmatched_pix unmatched_pix unreadable_message"}, play: func(w *wired) {
		const known = `{"endToEndId":"E1","valor":"198"}`
		for _, items := range []string{known, known + `,{"endToEndId":"E2","valor":"39.9"},{"endToEndId":"E3","valor":"1.005"}`} {
			w.deliver(webhook{"/webhooks/main/pix?hmac=sandbox", `{"pix":[` + items + `]}`, http.Header{}})
		}
	}},
}
