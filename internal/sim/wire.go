package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// wire is the chances that a provider's messages go astray or say less than they might.
type wire struct {
	dropped, repeated, delayed                    float64
	masked, unnamed, keyless, garbled, wrongTotal float64
	// proven is set if webhooks rest on more than a shared secret.
	proven bool
}

func (w *world) drawWire() wire {
	return wire{
		dropped: pick(w, 0, w.rate(0.6), w.rate(0.6), 1), repeated: w.rate(0.4), delayed: w.rate(0.5),
		masked: w.rate(0.5), unnamed: w.rate(0.3), keyless: w.rate(0.5), garbled: w.rate(0.1), wrongTotal: w.rate(0.2),
		proven: w.chance(0.4),
	}
}

// announce follows every change to the books: it judges the new movements, and sends the webhooks.
func (s *site) announce() {
	s.judgeBooks()
	for _, seen := range s.adapter.Webhooks() {
		if s.chance(s.wire.dropped) {
			s.reached[faultDroppedWebhook]++
			continue
		}
		s.deliver(seen)
		for s.strikes(s.wire.repeated) {
			s.reached[faultRepeatedWebhook]++
			s.deliver(seen)
		}
	}
}

func (s *site) deliver(seen provider.Observation) {
	seen = s.garble(s.blur(seen))
	seen.Proven = s.wire.proven
	var wait time.Duration
	if s.strikes(s.wire.delayed) {
		s.reached[faultDelayedWebhook]++
		wait = pick(s.world, 2*time.Second, time.Minute)
	}
	s.after(wait, func() {
		s.insist(func() []core.Command { return s.observe(payment.FromWebhook, s.misstate(seen)) }, func(error) {})
	})
}

// lie sends a webhook that is not true: a payout has failed, or a charge that nobody can pay any more is paid.
func (s *site) lie() {
	if len(s.requests) == 0 || !s.strikes(0.3) {
		return
	}
	r := s.requests[max(len(s.requests)-1-s.IntN(20), 0)]
	s.insist(func() []core.Command {
		op := s.db.operation(r.Key)
		charge, _ := s.books.Lookup(books.Charge, r.Key.String())
		seen := provider.Observation{Outcome: provider.Found, Key: r.Key, Proven: s.wire.proven}
		switch {
		case op == nil || op.Provider != s.Name:
			return nil
		case paysOut(op.Kind):
			seen.Record = &provider.Record{Kind: op.Kind, State: provider.Failed}
		case charge.State == books.Expired && op.Status == payment.Expired && !s.wire.proven:
			r.forged = true
			seen.Record = &provider.Record{Kind: op.Kind, State: provider.Paid}
			seen.Movements = []provider.Movement{{EndToEndID: "E00000000202701010000forged00000", Direction: payment.In, Amount: op.Amount}}
		default:
			return nil
		}
		s.reached[faultFalseWebhook]++
		return s.observe(payment.FromWebhook, seen)
	}, func(error) {})
}

func (s *site) observe(source payment.Source, seen ...provider.Observation) []core.Command {
	for i := 0; s.Trace != nil && i < len(seen); i++ {
		s.tracef("%s %s %s: %s", s.Name, source, seen[i].Key, show(seen[i]))
	}
	return []core.Command{&core.Observe{Provider: s.Name, Source: source, Observations: seen}}
}

// blur leaves out of a record what some providers do. A record for another order is left whole:
// no gateway could tell it from its own without those fields.
func (s *site) blur(seen provider.Observation) provider.Observation {
	if seen.Record == nil || !paysOut(seen.Record.Kind) {
		return seen
	}
	masked, unnamed := s.strikes(s.wire.masked), s.strikes(s.wire.unnamed)
	if !masked && !unnamed || s.byKey[seen.Key].usurped {
		return seen
	}
	record := *seen.Record
	if masked {
		record.PixKey = ""
	}
	if unnamed {
		record.EndToEndID = ""
	}
	seen.Record = &record
	return seen
}

// garble turns a webhook into one that is unreadable, names only its key, or has lost its key.
func (s *site) garble(seen provider.Observation) provider.Observation {
	r := seen.Record
	switch {
	case s.strikes(s.wire.garbled):
		return provider.Observation{Outcome: pick(s.world, provider.Unreadable, provider.Mentioned), Key: seen.Key, Detail: fmt.Sprint("noise ", s.Uint32())}
	case r != nil && paysOut(r.Kind) && r.State == provider.Paid && r.EndToEndID != "" && s.strikes(s.wire.keyless):
		return provider.Observation{Outcome: provider.Found, Movements: []provider.Movement{
			{EndToEndID: r.EndToEndID, Direction: payment.Out, Amount: r.Amount, Original: r.Original, At: r.At},
		}}
	}
	return seen
}

// misstate sometimes gives another amount for a movement that the gateway already holds.
func (s *site) misstate(seen provider.Observation) provider.Observation {
	if len(seen.Movements) == 0 || s.db.movement(core.MovementID{EndToEndID: seen.Movements[0].EndToEndID, Direction: seen.Movements[0].Direction}) == nil {
		return seen
	}
	s.reached[receivedAgain]++
	if s.strikes(s.wire.wrongTotal) {
		seen.Movements = slices.Clone(seen.Movements)
		seen.Movements[0].Amount++
	}
	return seen
}

func (s *site) reconcileRecent() {
	if s.healed {
		return
	}
	window := provider.Window{From: s.listedAt.Add(-time.Second).UTC()}
	if s.chance(0.1) {
		window = provider.Window{OnlyReturned: true}
	} else {
		s.listedAt = s.now
	}
	s.reconcile(window, func(bool) {})
}

// reconcile books the provider's lists a page at a time, so later pages are stale when they commit.
func (s *site) reconcile(window provider.Window, done func(complete bool)) {
	var pages [][]provider.Observation
	complete := true
	s.insisting = window == provider.Window{}
	for page, err := range s.adapter.List(context.Background(), window) {
		if complete = err == nil; complete {
			pages = append(pages, page)
		}
	}
	var next func(error)
	next = func(error) {
		if len(pages) == 0 {
			done(complete)
			return
		}
		page := pages[0]
		pages = pages[1:]
		s.insist(func() []core.Command { return s.observe(payment.FromReconciliation, page...) }, next)
	}
	next(nil)
}

// reconcileAll repeats a pass over all history, at each provider in turn, until it is complete.
func (w *world) reconcileAll(sites []*site, done func()) {
	if len(sites) == 0 {
		done()
		return
	}
	sites[0].reconcile(provider.Window{}, func(complete bool) {
		if complete {
			w.reconcileAll(sites[1:], done)
		} else {
			w.after(10*time.Second, func() { w.reconcileAll(sites, done) })
		}
	})
}
