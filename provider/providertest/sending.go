package providertest

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

func sendScenarios() []scenario {
	list := []scenario{{name: "traits", run: checkTraits}, {name: "send/withdrawal/each_type_of_key", run: payEachKeyType}}
	for _, kind := range kinds {
		add := func(name string, options sandbox.Options, run func(*bench, provider.Order)) {
			list = append(list, scenario{fmt.Sprintf("send/%s/%s", kind, name), options, func(b *bench) { run(b, b.order(kind)) }})
		}
		// A provider that validates first can refuse the replay of what it has paid.
		harsh := sandbox.Options{Traits: books.Traits{ValidatesFirst: true}}
		for _, fault := range append(sandbox.KnownFaults(), sandbox.None) {
			add(string(fault), sandbox.Options{}, func(b *bench, o provider.Order) { sendUnder(b, o, fault) })
			if strings.HasSuffix(string(fault), "_webhook") && fault != sandbox.EarlyWebhook {
				continue
			}
			add("replay_"+string(fault), harsh, func(b *bench, o provider.Order) { replayUnder(b, o, fault) })
			if kind == payment.Withdrawal && fault != sandbox.None {
				// For a provider at which a payout takes two writes.
				add("second_write_"+string(fault), sandbox.Options{}, func(b *bench, o provider.Order) { sendUnder(b, o, sandbox.None, fault) })
			}
		}
		for _, name := range slices.Sorted(maps.Keys(oddReplies)) {
			add(name, sandbox.Options{}, func(b *bench, o provider.Order) { answerOddly(b, o, oddReplies[name]) })
		}
		add("changed_replay", sandbox.Options{}, replayChanged)
		add("at_once", sandbox.Options{}, sendAtOnce)
		add("cancelled", sandbox.Options{}, sendCancelled)
	}
	return list
}

func checkTraits(b *bench) {
	traits := b.adapter.Traits()
	if traits.Account == "" || traits.Live {
		b.failf("Traits must name the account, and call one on loopback not live: %+v", traits)
	}
	if traits.ChecksPayee {
		order := b.order(payment.Withdrawal)
		if order.TaxID = personTaxID; b.place(order).TaxID != string(personTaxID) {
			b.failf("Traits claims to check the payee, but the provider was not told whose key it must be")
		}
	}
	if traits.ChecksPayer || traits.RestrictsPayer {
		order := b.order(payment.Deposit)
		order.TaxID = personTaxID
		record := b.place(order)
		_, err := b.books.PayCharge(record.Key, books.Payment{Payer: string(personTaxID)})
		b.must("paying the charge", err)
		if traits.RestrictsPayer && record.TaxID != string(personTaxID) {
			b.failf("Traits claims to restrict the payer, but the provider was not told who may pay")
		}
		shown := b.lookup(order).Movements
		if record.TaxID != string(personTaxID) && (len(shown) == 0 || shown[0].Payer == "") {
			b.failf("Traits claims to check the payer, but the provider was not told who may pay, nor does Lookup show who did")
		}
	}
}

func payEachKeyType(b *bench) {
	for _, key := range []pix.Key{
		{Type: pix.KeyCPF, Value: string(personTaxID)},
		{Type: pix.KeyCNPJ, Value: "11222333000181"},
		{Type: pix.KeyPhone, Value: "+5511987654374"}, // Its last eleven digits are also a valid CPF.
		{Type: pix.KeyEmail, Value: "a+b@example.com"},
		{Type: pix.KeyEVP, Value: "123e4567-e89b-12d3-a456-426655440000"},
	} {
		order := b.order(payment.Withdrawal)
		order.PixKey = key
		if record := b.place(order); record.PixKey != key.Value {
			b.failf("a payout to %s went to %s", key.Value, record.PixKey)
		}
		b.lookup(order)
	}
}

// clearAnswers has the faults to which Unclear is not good enough, as the gateway would go on
// asking and sending for ever.
var clearAnswers = map[sandbox.Fault][]provider.Outcome{
	sandbox.None:         {provider.Found},
	sandbox.Refused:      {provider.Refused, provider.Found},
	sandbox.NoBalance:    {provider.NoBalance, provider.Refused, provider.Found},
	sandbox.RateLimited:  {provider.Unavailable},
	sandbox.ExpiredToken: {provider.Unavailable},
}

func sendUnder(b *bench, order provider.Order, script ...sandbox.Fault) {
	fault := script[len(script)-1]
	b.inject(sandbox.Plan{Next: script})
	seen := b.send(order)
	met := b.provider.Injected()[fault] > 0
	if wanted, ok := clearAnswers[fault]; ok && len(script) == 1 && (met || fault == sandbox.None) && !slices.Contains(wanted, seen.Outcome) {
		b.failf("Send said %s, where it should say %s", describe(seen), outcomeNames[wanted[0]])
	}
	if met && fault == sandbox.RateLimited && seen.RetryAfter == 0 {
		b.failf("Send dropped the provider's Retry-After")
	}
	if fault == sandbox.LaggingLookup || fault == sandbox.Slow {
		b.judgeAnswer("Lookup", order, b.adapter.Lookup(b.ctx, order))
	} else {
		b.lookup(order)
	}
	b.heal()
	b.judgeSendEffect(order, seen, books.Record{})
	stopped := met && slices.Contains([]sandbox.Fault{sandbox.LostRequest, sandbox.ErrorBefore, sandbox.RateLimited}, fault)
	if record, held := b.held(order); stopped && held && record.State != books.Draft {
		b.failf("Send tried again by itself: only the gateway knows when that is safe")
	}
	if seen.Outcome != provider.Refused { // The gateway never sends that again.
		b.converge(order)
	}
}

func replayUnder(b *bench, order provider.Order, fault sandbox.Fault) {
	b.skipUnless(b.adapter.Traits().KeyMemory > 0, "deduplication")
	before := b.place(order)
	b.inject(sandbox.Plan{Next: []sandbox.Fault{fault}})
	seen := b.send(order)
	b.heal()
	b.judgeSendEffect(order, seen, before)
	b.converge(order)
}

func replayChanged(b *bench, order provider.Order) {
	b.skipUnless(b.adapter.Traits().KeyMemory > 0, "deduplication")
	b.place(order)
	changed := order
	changed.Amount++
	b.send(changed)
	b.converge(order)
}

func sendAtOnce(b *bench, order provider.Order) {
	b.skipUnless(b.adapter.Traits().KeyMemory > 0, "deduplication")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { b.send(order) })
	}
	group.Wait()
	b.converge(order)
}

func sendCancelled(b *bench, order provider.Order) {
	ctx, cancel := context.WithCancel(b.ctx)
	cancel()
	if seen := b.adapter.Send(ctx, order); seen.Outcome != provider.NotSent && seen.Outcome != provider.Unclear {
		b.failf("with its context cancelled, Send said %s", describe(seen))
	}
}

// oddReplies are what a proxy or a firewall may put in place of the provider's answer, and an error that
// no adapter knows.
var oddReplies = map[string]http.HandlerFunc{
	"bare_400":    replyWith(http.StatusBadRequest, "<html>Bad Request</html>"),
	"bare_404":    replyWith(http.StatusNotFound, "<html>Not Found</html>"),
	"unknown_400": replyWith(http.StatusBadRequest, `{"error":"Algo novo","nome":"algo_novo","code":"SOMETHING_NEW"}`),
	"empty_404":   replyWith(http.StatusNotFound, "{}"),
	"empty_200":   replyWith(http.StatusOK, "{}"),
	"null_200":    replyWith(http.StatusOK, "null"),
	"redirect": func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.URL.RequestURI())
		w.WriteHeader(http.StatusTemporaryRedirect)
	},
}

func replyWith(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // The adapter may have gone.
	}
}

func answerOddly(b *bench, order provider.Order, odd http.HandlerFunc) {
	b.lookup(order) // The adapter gets its token while it can.
	b.oddReply.Store(&odd)
	seen := b.send(order)
	for source, answer := range map[string]provider.Observation{"Send": seen, "Lookup": b.lookup(order)} {
		if answer.Outcome != provider.Unclear && answer.Outcome != provider.Unreadable {
			b.failf("%s took an answer that is not the provider's for %s", source, describe(answer))
		}
	}
	b.converge(order)
}
