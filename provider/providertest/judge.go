package providertest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

var (
	bookKinds = map[payment.Kind]books.Kind{payment.Withdrawal: books.Payout, payment.Deposit: books.Charge, payment.Refund: books.Refund}

	outcomeNames = map[provider.Outcome]string{
		provider.Unclear: "Unclear", provider.Found: "Found", provider.NoSuchKey: "NoSuchKey", provider.Duplicate: "Duplicate",
		provider.Refused: "Refused", provider.NoBalance: "NoBalance", provider.Unavailable: "Unavailable",
		provider.NotSent: "NotSent", provider.Unreadable: "Unreadable", provider.Mentioned: "Mentioned",
	}
	stateNames = map[provider.State]string{
		provider.InProgress: "InProgress", provider.Paid: "Paid", provider.Failed: "Failed", provider.Expired: "Expired", provider.Draft: "Draft",
	}
)

func describe(seen provider.Observation) string {
	text := outcomeNames[seen.Outcome]
	if seen.Record != nil {
		text += " " + stateNames[seen.Record.State]
	}
	return fmt.Sprintf("%s (%.300s)", text, seen.Detail)
}

func keyOf(spelling string) uuid.UUID {
	key, _ := uuid.Parse(spelling) // What is no UUID is uuid.Nil.
	return key
}

func (b *bench) history(kind payment.Kind, key uuid.UUID) []books.Record {
	if spelling, spelled := b.spellings.Load(key); spelled {
		return b.books.History(bookKinds[kind], spelling.(string))
	}
	return b.ownHistory(kind, key)
}

// ownHistory is every record under either of the ways in which an adapter may spell a key.
func (b *bench) ownHistory(kind payment.Kind, key uuid.UUID) []books.Record {
	return slices.Concat(
		b.books.History(bookKinds[kind], key.String()),
		b.books.History(bookKinds[kind], strings.ReplaceAll(key.String(), "-", "")),
	)
}

// held is the sandbox's record under the order's key.
func (b *bench) held(order provider.Order) (books.Record, bool) {
	history := b.history(order.Kind, order.Key)
	if len(history) == 0 {
		return books.Record{}, false
	}
	return history[len(history)-1], true
}

// send calls Send, and judges what can be judged before late requests have landed.
func (b *bench) send(order provider.Order) (seen provider.Observation) {
	b.impatient(func(ctx context.Context) { seen = b.adapter.Send(ctx, order) })
	if _, held := b.held(order); seen.Outcome == provider.NoSuchKey || (seen.Outcome == provider.Duplicate && !held) {
		b.failf("Send said %s, which the provider cannot have meant", describe(seen))
	}
	b.judgeAnswer("Send", order, seen)
	return seen
}

// judgeSendEffect holds a send's outcome against all that the send did, once the sandbox has healed.
// The gateway releases money on the word of these outcomes.
func (b *bench) judgeSendEffect(order provider.Order, seen provider.Observation, before books.Record) {
	after, _ := b.held(order)
	launched := after.State == books.Paid || after.State == books.Pending
	switch seen.Outcome {
	case provider.NotSent, provider.Refused:
		if after.ID != before.ID && after.State != books.Failed {
			b.failf("Send said %s, yet the provider took the order: it is %s", describe(seen), after.State)
		}
	case provider.NoBalance, provider.Unavailable, provider.Duplicate:
		if launched && after.State != before.State {
			b.failf("Send said %s, yet that send was carried out", describe(seen))
		}
	default:
	}
}

// lookup calls Lookup with no lag in the sandbox, so that an unknown key really is unknown.
func (b *bench) lookup(order provider.Order) (seen provider.Observation) {
	before, held := b.held(order)
	b.impatient(func(ctx context.Context) { seen = b.adapter.Lookup(ctx, order) })
	if after, _ := b.held(order); after != before {
		b.failf("Lookup changed the record from %q to %q", before.State, after.State)
	}
	if seen.Outcome == provider.NoSuchKey && held {
		b.failf("Lookup said %s of a key that is %s", describe(seen), before.State)
	}
	if slices.Contains([]provider.Outcome{provider.Refused, provider.NoBalance, provider.Duplicate}, seen.Outcome) {
		b.failf("Lookup said %s, which only a send can", describe(seen))
	}
	if r := seen.Record; r != nil && r.State == provider.Draft && before.State != books.Draft {
		b.failf("Lookup showed a draft, which would be sent again, but the payment is %s", before.State)
	}
	b.judgeAnswer("Lookup", order, seen)
	return seen
}

func (b *bench) judgeAnswer(source string, order provider.Order, seen provider.Observation) {
	if seen.Outcome == provider.Found && (seen.Record == nil || seen.Record.Kind != order.Kind) {
		b.failf("%s said Found, with no record of a %s", source, order.Kind)
	}
	seen.Key = order.Key
	b.judge(source, seen)
}

// judgeItems is for the items of a sound webhook or list, all of which must be readable.
func (b *bench) judgeItems(source string, items []provider.Observation) {
	for _, seen := range items {
		if seen.Outcome != provider.Found && seen.Outcome != provider.Mentioned {
			b.failf("%s that the sandbox made was read as %s", source, describe(seen))
		}
		b.judge(source, seen)
	}
}

// judge checks that all that an observation claims is in the books.
func (b *bench) judge(source string, seen provider.Observation) {
	if seen.Outcome != provider.Found {
		return
	}
	if seen.Record != nil {
		if problem := b.recordProblem(seen.Key, *seen.Record); problem != "" {
			b.failf("%s showed a %s as %s, but %s", source, seen.Record.Kind, describe(seen), problem)
		}
	}
	for _, movement := range seen.Movements {
		if problem := b.movementProblem(seen.Key, movement); problem != "" {
			b.failf("%s showed the movement %+v, but %s", source, movement, problem)
		}
	}
}

func (b *bench) recordProblem(key uuid.UUID, claimed provider.Record) string {
	held, ok := b.held(provider.Order{Kind: claimed.Kind, Key: key})
	charge := claimed.Kind == payment.Deposit
	// A charge is never paid under the suite once it has ended, and a provider may have one word for both ends.
	ended := held.State == books.Failed || held.State == books.Expired
	switch {
	case !ok:
		return "the provider holds nothing under its key"
	case claimed.State == provider.Paid && held.State != books.Paid,
		(claimed.State == provider.Failed || claimed.State == provider.Expired) && !ended,
		claimed.State == provider.Expired && !charge:
		return "it is " + string(held.State)
	case claimed.Amount != 0 && claimed.Amount != held.Amount && (!charge || claimed.State != provider.Paid):
		return fmt.Sprintf("it is for %s, not %s", held.Amount, claimed.Amount)
	case claimed.PixKey != "" && !charge && claimed.PixKey != held.PixKey:
		return "its payee is " + held.PixKey
	case claimed.EndToEndID != "" && claimed.EndToEndID != held.EndToEndID,
		claimed.EndToEndID == "" && claimed.State == provider.Paid && !charge:
		return fmt.Sprintf("its endToEndId is %q, not %q", held.EndToEndID, claimed.EndToEndID)
	case claimed.Original != "" && claimed.Original != held.Original:
		return fmt.Sprintf("it sends back %q", held.Original)
	case claimed.BRCode != "" && claimed.BRCode != held.BRCode:
		return "its BR Code is another"
	}
	return ""
}

func (b *bench) movementProblem(key uuid.UUID, claimed provider.Movement) string {
	moved, ok := b.books.Movement(claimed.EndToEndID)
	original, _ := b.books.Movement(moved.Original)
	switch {
	case !ok:
		return "no such money moved"
	case claimed.Amount != moved.Amount || string(claimed.Direction) != string(moved.Direction):
		return fmt.Sprintf("%s moved %s", moved.Amount, moved.Direction)
	case claimed.Original != moved.Original && (claimed.Original != "" || original.Key != ""):
		return fmt.Sprintf("its original is %q", moved.Original)
	case moved.Type == books.PixReceived && key != keyOf(moved.Key):
		return fmt.Sprintf("it paid the charge %q, not %s", moved.Key, key)
	case moved.Type == books.PixReceived && claimed.ChargeID != moved.Key && (claimed.ChargeID != "" || b.movesIn()):
		return fmt.Sprintf("the id of its charge is %q", moved.Key)
	case moved.Type == books.PixSent && keyOf(moved.Key) != uuid.Nil:
		return "that payout has a key, and belongs in a Record under it"
	case claimed.Payer != "" && moved.Type == books.PixReceived && string(claimed.Payer) != moved.Payer:
		return "its payer is " + moved.Payer
	}
	return ""
}

// reported gives the id of each movement that the observations tell of.
func reported(items []provider.Observation) map[pix.EndToEndID]bool {
	ids := map[pix.EndToEndID]bool{}
	for _, seen := range items {
		if seen.Outcome != provider.Found {
			continue
		}
		if r := seen.Record; r != nil && r.State == provider.Paid && r.Kind != payment.Deposit {
			ids[r.EndToEndID] = true
		}
		for _, movement := range seen.Movements {
			ids[movement.EndToEndID] = true
		}
	}
	return ids
}

// converge does what the gateway would with a healed provider: it looks the key up, and sends again
// only what is unknown or a draft. The adapter must then show what the books do.
func (b *bench) converge(order provider.Order) {
	b.heal()
	seen := b.lookup(order)
	if seen.Outcome == provider.NoSuchKey || (seen.Record != nil && seen.Record.State == provider.Draft) {
		b.send(order)
		seen = b.lookup(order)
	}
	held, ok := b.held(order)
	if !ok || seen.Outcome != provider.Found || seen.Record == nil {
		b.stopf("with the faults over, the order is not recovered: Lookup says %s", describe(seen))
	}
	open := seen.Record.State == provider.InProgress || seen.Record.State == provider.Draft
	if open != (held.State == books.Pending) {
		b.failf("with the faults over, Lookup says %s of an order that is %s", describe(seen), held.State)
	}
	if held.Amount != order.Amount || held.Original != order.Original || (order.Kind == payment.Withdrawal && held.PixKey != order.PixKey.Value) {
		b.failf("the provider took %+v for the order %+v", held.Order, order)
	}
	if held.State == books.Paid && !reported([]provider.Observation{seen})[held.EndToEndID] {
		b.failf("Lookup does not show the Pix %s that settled the order", held.EndToEndID)
	}
	if order.Kind == payment.Deposit && open && seen.Record.BRCode == "" {
		b.failf("Lookup shows an open charge with no BR Code")
	}
	for _, moved := range b.books.Movements(0) {
		if moved.Direction == books.Out && moved.RecordID != held.ID {
			b.failf("%s left that the order does not account for, under the key %q", moved.Amount, moved.Key)
		}
	}
}
