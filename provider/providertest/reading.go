package providertest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

var readFaults = []sandbox.Fault{
	sandbox.LostRequest, sandbox.LostReply, sandbox.ErrorBefore, sandbox.ErrorAfter,
	sandbox.Garbage, sandbox.Slow, sandbox.RateLimited, sandbox.ExpiredToken,
}

// maxReads bounds the search for the last call of a lookup or a listing.
const maxReads = 30

func readScenarios() []scenario {
	// Every row has one time, so that no listing can page by it.
	frozen := sandbox.Options{Now: sync.OnceValue(time.Now)}
	list := []scenario{
		{name: "lookup/deposit/wrong_amount", run: lookUpWrongAmount},
		{name: "lookup/deposit/expired", run: lookUpExpired},
		{name: "list/one_timestamp", options: frozen, run: listOneTimestamp},
		{name: "list/only_returned", run: listOnlyReturned},
	}
	for _, kind := range kinds {
		list = append(list, scenario{name: fmt.Sprintf("lookup/%s/restore_and_outage", kind), run: func(b *bench) { lookUpBare(b, kind) }})
	}
	for _, fault := range readFaults {
		for _, kind := range kinds {
			list = append(list, scenario{name: fmt.Sprintf("lookup/%s/%s", kind, fault), run: func(b *bench) { lookUpUnder(b, kind, fault) }})
		}
		list = append(list,
			scenario{name: "list/" + string(fault), run: func(b *bench) { listUnder(b, fault) }},
			scenario{name: "balance/" + string(fault), run: func(b *bench) { balanceUnder(b, fault) }},
		)
	}
	return list
}

// spoilEachRead runs read with the fault at its first call, then at its second, and so on, until a
// run meets no fault. It tells read whether this run met one.
func (b *bench) spoilEachRead(fault sandbox.Fault, read func(spoiled func() bool)) {
	for position := range maxReads {
		before := b.provider.Injected()[fault]
		spoiled := func() bool { return b.provider.Injected()[fault] > before }
		b.inject(sandbox.Plan{NextReads: append(slices.Repeat([]sandbox.Fault{sandbox.None}, position), fault)})
		read(spoiled)
		if b.heal(); !spoiled() {
			return
		}
	}
}

// settled makes an order that has been paid.
func (b *bench) settled(kind payment.Kind) provider.Order {
	if kind == payment.Deposit {
		order, _ := b.paidCharge(orderAmount)
		return order
	}
	order := b.order(kind)
	b.place(order)
	b.heal()
	return order
}

func lookUpUnder(b *bench, kind payment.Kind, fault sandbox.Fault) {
	known, unknown := b.settled(kind), b.order(kind)
	b.spoilEachRead(fault, func(func() bool) { b.lookup(known) })
	b.spoilEachRead(fault, func(spoiled func() bool) {
		if seen := b.lookup(unknown); !spoiled() && seen.Outcome != provider.NoSuchKey {
			b.failf("Lookup said %s of a key that was never sent, so a lost request would never be repeated", describe(seen))
		}
	})
	b.converge(known)
}

// lookUpBare looks up with no more than a restored database may hold, and during an outage.
func lookUpBare(b *bench, kind payment.Kind) {
	order := b.settled(kind)
	seen := b.lookup(provider.Order{Kind: kind, Key: order.Key, Since: order.Since})
	// Some providers find a refund only by its original.
	if kind != payment.Refund && (seen.Record == nil || seen.Record.State != provider.Paid) {
		b.failf("given only the key, Lookup said %s of an order that is paid", describe(seen))
	}
	b.provider.SetOutage(true)
	b.lookup(order)
	b.converge(order)
}

func lookUpWrongAmount(b *bench) {
	order := b.order(payment.Deposit)
	_, err := b.books.PayCharge(b.place(order).Key, books.Payment{Amount: 1})
	b.must("paying the charge", err)
	b.converge(order)
}

func lookUpExpired(b *bench) {
	order := b.order(payment.Deposit)
	_, err := b.books.Expire(b.place(order).Key)
	b.must("expiring the charge", err)
	// Banco Central's API leaves an expired charge active, so any unpaid state will do.
	if seen := b.lookup(order); seen.Outcome != provider.Found {
		b.failf("Lookup said %s of an expired charge", describe(seen))
	}
}

// moveMoney makes a movement of every sort.
func (b *bench) moveMoney() {
	moved := func(_ books.Movement, err error) { b.must("moving money", err) }
	sent, _ := b.held(b.settled(payment.Withdrawal))
	moved(b.books.Return(sent.EndToEndID, 300))
	moved(b.books.Return(sent.EndToEndID, 400))
	_, received := b.paidCharge(orderAmount)
	moved(b.books.Return(received.EndToEndID, 500))
	moved(b.books.ReceivePix(books.Payment{Amount: 600}))
	moved(b.books.PortalPayout(700, payee.Value))
	moved(b.books.ChargeFee(85))
	if b.adapter.Traits().Refunds {
		b.settled(payment.Refund)
	}
	// And some that move nothing.
	b.place(b.order(payment.Deposit))
	failing := b.order(payment.Withdrawal)
	b.inject(sandbox.Plan{Next: []sandbox.Fault{sandbox.Failed}})
	b.send(failing)
	b.heal()
}

func (b *bench) lister() provider.Lister {
	lister, ok := b.adapter.(provider.Lister)
	b.skipUnless(ok, "lists")
	return lister
}

func (b *bench) window() provider.Window {
	return provider.Window{From: b.began.Add(-time.Hour), To: time.Now().Add(time.Minute)}
}

// list reads a listing. One that ends with no error must hold every movement in its window.
func (b *bench) list(window provider.Window, afterPage func()) (err error) {
	wanted := b.books.Movements(0)
	var items []provider.Observation
	b.impatient(func(ctx context.Context) {
		for page, pageErr := range b.lister().List(ctx, window) {
			if items, err = append(items, page...), pageErr; err != nil {
				return
			}
			afterPage()
		}
	})
	b.judgeItems("a list's row", items)
	listed := reported(items)
	for _, moved := range wanted {
		due := moved.EndToEndID != "" && (!window.OnlyReturned || moved.Original != "")
		if due && err == nil && !listed[moved.EndToEndID] {
			b.stopf("List ended with no error, and missed %s (%s of %s)", moved.EndToEndID, moved.Type, moved.Amount)
		}
	}
	return err
}

func listUnder(b *bench, fault sandbox.Fault) {
	b.lister()
	b.moveMoney()
	b.spoilEachRead(fault, func(spoiled func() bool) {
		if err := b.list(b.window(), func() {}); !spoiled() {
			b.must("listing with no fault", err)
		}
	})
}

func listOnlyReturned(b *bench) {
	b.lister()
	b.moveMoney()
	window := b.window()
	window.OnlyReturned = true
	b.must("listing the returns", b.list(window, func() {}))
}

func listOneTimestamp(b *bench) {
	lister := b.lister()
	b.must("stopping the webhooks", b.provider.SetWebhook(""))
	receive := func() {
		_, err := b.books.ReceivePix(books.Payment{Amount: orderAmount})
		b.must("receiving a Pix", err)
	}
	for range 1050 { // More than the largest page that a provider gives.
		receive()
	}
	window := b.window()
	first, _ := b.books.ListMovements(books.PixReceived, books.Query{Limit: 1})
	window.From = first[0].At.Add(-time.Hour)
	b.must("listing while a Pix arrives", b.list(window, sync.OnceFunc(receive)))
	pages := 0
	lister.List(b.ctx, window)(func([]provider.Observation, error) bool { pages++; return false })
	if pages != 1 {
		b.failf("List yielded %d times to a reader that stopped at the first", pages)
	}
}

func balanceUnder(b *bench, fault sandbox.Fault) {
	reader, ok := b.adapter.(provider.BalanceReader)
	b.skipUnless(ok, "the balance")
	b.settled(payment.Withdrawal)
	b.spoilEachRead(fault, func(spoiled func() bool) {
		b.impatient(func(ctx context.Context) {
			balance, err := reader.Balance(ctx)
			if (err != nil && !spoiled()) || (err == nil && balance != b.books.Balance()) {
				b.failf("Balance gave %s (error: %v), and the books hold %s", balance, err, b.books.Balance())
			}
		})
	})
}
