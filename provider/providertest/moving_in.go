package providertest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

// callersIDs are ids that a direct integration may have used as keys, the awkward ones included.
var callersIDs = []string{
	"saque1001", "e", "1", "order:7_a.b-C", ".", "..", "...", "approve", strings.Repeat("x", 35), strings.Repeat("y", 100),
	"0b0d1c523f0e4a559a530c6f1f1b7e21", "1B0D1C52-3F0E-4A55-9A53-0C6F1F1B7E21", "2b0d1c52-3f0e-4a55-9a53-0c6f1f1b7e21",
}

// foreignChargeID is no UUID, and fits the txid of Banco Central's API.
const foreignChargeID = "pedido0000000000000000001001"

// unknownPix is well formed, and is in no sandbox's books.
const unknownPix pix.EndToEndID = "E99999003202701041200unknownPix0"

// movingInScenarios try what a team needs when its account has a past without the gateway.
func movingInScenarios() []scenario {
	list := []scenario{
		{name: "moving_in/foreign_charge", run: hearOfForeignCharge},
		{name: "find_pix/each_sort", run: findEachSort},
		{name: "find_pix/odd_replies", run: findUnderOddReplies},
	}
	for _, kind := range []payment.Kind{payment.Withdrawal, payment.Refund} {
		list = append(list,
			scenario{name: fmt.Sprintf("moving_in/%s/lookup", kind), run: func(b *bench) { lookUpSpellings(b, kind) }},
			scenario{name: fmt.Sprintf("moving_in/%s/send", kind), run: func(b *bench) { sendSpelled(b, kind) }},
		)
	}
	for _, fault := range readFaults {
		list = append(list, scenario{name: "find_pix/" + string(fault), run: func(b *bench) { findUnder(b, fault) }})
	}
	return list
}

// movesIn reports whether the adapter takes over accounts with a past, and so must name each Pix's charge.
func (b *bench) movesIn() bool {
	_, spells := b.adapter.(provider.KeySpeller)
	_, finds := b.adapter.(provider.PixFinder)
	return spells || finds
}

// spelledOrders makes an order for each spelling that the adapter offers for callersIDs.
func (b *bench) spelledOrders(kind payment.Kind) (orders []provider.Order) {
	speller, ok := b.adapter.(provider.KeySpeller)
	b.skipUnless(ok, "spellings")
	// A webhook cannot say which order a spelling stands for, so it could not be judged.
	b.must("stopping the webhooks", b.provider.SetWebhook(""))
	for _, id := range callersIDs {
		for _, spelling := range speller.Spellings(kind, id, uuid.New()) {
			order := b.order(kind)
			order.Spelling = spelling
			b.spellings.Store(order.Key, spelling)
			orders = append(orders, order)
		}
	}
	b.skipUnless(len(orders) > 0, "spellings for a "+string(kind))
	return orders
}

// lookUpSpellings has another system pay under each spelling, and looks it up before and after.
func lookUpSpellings(b *bench, kind payment.Kind) {
	for _, order := range b.spelledOrders(kind) {
		bare := provider.Order{Kind: kind, Key: order.Key, Spelling: order.Spelling, Since: order.Since}
		for _, question := range []provider.Order{order, bare} {
			if seen := b.lookup(question); seen.Outcome != provider.NoSuchKey {
				b.failf("Lookup said %s of the unused spelling %q, so its payment would wait", describe(seen), order.Spelling)
			}
		}
		_, err := b.books.Place(books.Order{
			Kind: bookKinds[kind], Key: order.Spelling, Amount: order.Amount, PixKey: order.PixKey.Value, Original: order.Original,
		}, books.Pay)
		b.must("paying under a spelling", err)
		for _, question := range []provider.Order{order, bare} {
			// Some providers find a refund only by its original.
			optional := kind == payment.Refund && question.Original == ""
			if seen := b.lookup(question); !optional && (seen.Record == nil || seen.Record.State != provider.Paid) {
				b.failf("Lookup said %s of the spelling %q, which is paid", describe(seen), order.Spelling)
			}
		}
	}
}

// sendSpelled also checks that the adapter does not offer its own spelling of a key.
func sendSpelled(b *bench, kind payment.Kind) {
	for _, order := range b.spelledOrders(kind) {
		b.place(order)
		if own := b.ownHistory(kind, order.Key); len(own) > 0 {
			b.failf("Send used the key %q for an order spelt %q", own[0].Key, order.Spelling)
		}
	}
	order := b.order(kind)
	own := b.place(order).Key
	for _, id := range []string{own, order.Key.String(), strings.ToUpper(order.Key.String())} {
		if slices.Contains(b.adapter.(provider.KeySpeller).Spellings(kind, id, order.Key), own) {
			b.failf("for the id %q, Spellings offers the adapter's own spelling of its key", id)
		}
	}
}

// payForeignCharge books a Pix for a charge that another system made.
func (b *bench) payForeignCharge() books.Movement {
	_, err := b.books.Place(books.Order{Kind: books.Charge, Key: foreignChargeID, Amount: 3 * orderAmount}, books.Pay)
	b.must("making another system's charge", err)
	paid, err := b.books.PayCharge(foreignChargeID, books.Payment{})
	b.must("paying the charge", err)
	return paid
}

func hearOfForeignCharge(b *bench) {
	b.skipUnless(b.movesIn(), "spellings or the finding of a Pix")
	paid := b.payForeignCharge()
	if _, lists := b.adapter.(provider.Lister); lists {
		b.must("listing", b.list(b.window(), func() {}))
	}
	if _, reads := b.adapter.(provider.WebhookReader); !reads {
		return
	}
	_, deliveries := b.hear()
	if !slices.ContainsFunc(deliveries, func(d delivery) bool { return reported(d.seen)[paid.EndToEndID] }) {
		b.failf("no webhook was read as telling of the Pix that paid the charge %q", foreignChargeID)
	}
}

func (b *bench) finder() provider.PixFinder {
	finder, ok := b.adapter.(provider.PixFinder)
	b.skipUnless(ok, "the finding of a Pix")
	return finder
}

// findPix calls FindPix, judges all that it says, and gives the outcome of its first observation.
func (b *bench) findPix(id pix.EndToEndID) provider.Outcome {
	finder := b.finder()
	var items []provider.Observation
	b.impatient(func(ctx context.Context) { items = finder.FindPix(ctx, id) })
	if len(items) == 0 {
		b.stopf("FindPix gave no observation")
	}
	moved, _ := b.books.Movement(id)
	received, outcome := moved.Type == books.PixReceived, items[0].Outcome
	if (outcome == provider.NoSuchKey && received) || (outcome == provider.Found && !received) {
		b.failf("FindPix said %s of %s, which the books hold as %q", describe(items[0]), id, moved.Type)
	}
	if outcome != provider.Found {
		return outcome
	}
	b.judgeItems("FindPix", items)
	shown, due := reported(items), map[pix.EndToEndID]bool{id: true}
	for _, back := range b.books.Returns(id) {
		// Some providers tie a return to its original only through the charge.
		if moved.Key != "" || shown[back.EndToEndID] {
			due[back.EndToEndID] = true
		}
		underKey := slices.ContainsFunc(items, func(seen provider.Observation) bool { return seen.Key == keyOf(back.Key) })
		if keyOf(back.Key) != uuid.Nil && shown[back.EndToEndID] && !underKey {
			b.failf("FindPix gave the refund %s without its key", back.Key)
		}
	}
	if !maps.Equal(shown, due) {
		b.failf("FindPix showed %v, and the Pix and its returns are %v", shown, due)
	}
	return outcome
}

// refundedSale is another system's sale, part of which went back unasked and part by a refund of ours.
func (b *bench) refundedSale() pix.EndToEndID {
	b.finder()
	id := b.payForeignCharge().EndToEndID
	_, err := b.books.Return(id, 500)
	b.must("returning part of the Pix", err)
	if b.adapter.Traits().Refunds {
		b.place(provider.Order{Kind: payment.Refund, Key: uuid.New(), Amount: orderAmount, Original: id, Since: b.began})
	}
	return id
}

func findEachSort(b *bench) {
	b.refundedSale()
	b.moveMoney()
	for _, moved := range append(b.books.Movements(0), books.Movement{EndToEndID: unknownPix}) {
		want := provider.NoSuchKey
		if moved.Type == books.PixReceived {
			want = provider.Found
		}
		if moved.EndToEndID == "" {
			continue // A fee has no id to ask about.
		}
		if got := b.findPix(moved.EndToEndID); got != want {
			b.failf("with no fault, FindPix said %s of %s (%s)", outcomeNames[got], moved.EndToEndID, moved.Type)
		}
	}
}

func findUnder(b *bench, fault sandbox.Fault) {
	for id, want := range map[pix.EndToEndID]provider.Outcome{b.refundedSale(): provider.Found, unknownPix: provider.NoSuchKey} {
		b.spoilEachRead(fault, func(spoiled func() bool) {
			if got := b.findPix(id); !spoiled() && got != want {
				b.failf("with no fault, FindPix said %s of %s", outcomeNames[got], id)
			}
		})
	}
}

func findUnderOddReplies(b *bench) {
	id := b.refundedSale()
	b.findPix(id) // The adapter gets its token while it can.
	for name, odd := range oddReplies {
		b.oddReply.Store(&odd)
		if got := b.findPix(id); got != provider.Unclear && got != provider.Unreadable {
			b.failf("FindPix took an answer that is not the provider's (%s) for %s", name, outcomeNames[got])
		}
	}
}
