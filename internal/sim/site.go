package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// The bounds that the faults keep to.
const (
	// latestLanding is how long after its claim a request can land, or half the key memory if that is less.
	latestLanding = 2 * time.Minute
	// latestLostLanding is the same where there may be a recovery. With longestLag, it is within the shortest
	// time that a recovery waits.
	latestLostLanding = 20 * time.Second
	// longestLag is how long after its creation a record can be missing from lookups.
	longestLag = 10 * time.Second
)

var (
	callFaults = []direct.Fault{direct.NotSent, direct.LostRequest, direct.LostReply, direct.ErrorBefore, direct.ErrorAfter, direct.RateLimited, direct.LateRequest}
	sendFaults = []direct.Fault{direct.NoBalance, direct.Refused, direct.Pending, direct.Failed, direct.LeftDraft}
)

// site is one provider account: the sandbox's books, and the weather on the way to them.
type site struct {
	*world
	core.Policy
	books       *books.Books
	adapter     *direct.Adapter
	concurrency int
	latest      time.Duration

	// callRates and sendRates go with callFaults and sendFaults.
	callRates, sendRates []float64
	lag, slow            float64
	// straggle is the chance that a send which a restore will forget is also held up on its way.
	straggle float64
	wire     wire
	// listless is set if a resume is to do without its lists.
	listless bool

	downUntil, emptyUntil, listedAt core.Time
	// insisting spares a listing of all history its faults, short of an outage, so that it can end.
	insisting bool
	// last is the fault that the latest call met.
	last direct.Fault
	// judged is the last movement that has been checked.
	judged int
}

func (w *world) newSite(number int) *site {
	traits := books.Traits{
		ValidatesFirst: w.chance(0.5), FailureFreesKey: w.chance(0.5),
		KeyMemory: pick(w, 0, 0, 40*time.Second, 2*time.Minute, 10*time.Minute),
	}
	s := &site{
		world: w, concurrency: pick(w, 4, 16, 64, 64), lag: w.rate(0.9), slow: w.rate(0.2), straggle: w.rate(1),
		wire: w.drawWire(), listedAt: start, listless: w.chance(0.25),
	}
	for range callFaults {
		s.callRates = append(s.callRates, w.rate(0.12))
	}
	for range sendFaults {
		s.sendRates = append(s.sendRates, w.rate(0.25))
	}
	name := fmt.Sprint("bank", number)
	s.books = books.New(books.Options{Now: func() time.Time { return w.now.UTC() }, Traits: traits, FirstSerial: uint64(number) << 40})
	s.adapter = direct.New(s.books, direct.Options{Account: name, Faults: s.fault, DuplicateIsError: w.chance(0.5), PageSize: pick(w, 10, 100)})
	s.Policy = core.Policy{
		Name: name, Traits: s.adapter.Traits(), Speller: s.adapter, Shared: w.chance(0.1),
		Timeout: pick(w, 2*time.Second, 5*time.Second), PollInterval: pick(w, time.Second, 2*time.Second),
	}
	s.latest = min(s.KeyMemory/2, latestLanding)
	if w.rewinds || w.guarded {
		s.latest = min(s.latest, latestLostLanding)
	}
	return s
}

func (s *site) begin() {
	s.every(2*time.Second, s.finishPayments)
	s.every(2*s.span(), func() { s.spell(&s.downUntil, "is down") })
	s.every(2*s.span(), func() { s.spell(&s.emptyUntil, "has no funds") })
	s.every(20*s.gap, s.moveUnasked)
	s.every(10*s.gap, s.lie)
	s.every(pick(s.world, 10*time.Second, time.Minute, 10*time.Minute), s.reconcileRecent)
	s.every(2*s.span()+time.Minute, func() {
		if !s.healed {
			s.readBalance(true, func(*core.Reading) {})
		}
	})
}

func (s *site) spell(until *core.Time, what string) {
	if s.strikes(0.3) && len(s.requests) < s.Operations {
		*until = s.now.Add(s.upTo(pick(s.world, 5*time.Second, 2*s.stuckAfter)))
		s.tracef("%s %s for %s", s.Name, what, until.Sub(s.now))
	}
}

func (s *site) fault(call direct.Call) direct.Fault {
	if s.last = s.drawFault(call); s.last != direct.None {
		s.reached[Goal(s.last)]++
	}
	return s.last
}

func (s *site) drawFault(call direct.Call) direct.Fault {
	switch {
	case s.healed:
		return direct.None
	case s.now < s.downUntil:
		return pick(s.world, direct.NotSent, direct.ErrorBefore)
	case call.Method == direct.List && s.insisting:
		return direct.None
	case call.Method == direct.Send && s.snapshots > 0 && s.chance(s.straggle):
		return direct.LateRequest
	}
	if fault := s.draw(callFaults, s.callRates); fault != direct.None {
		return fault
	}
	if call.Method == direct.Send {
		return s.drawCourse()
	}
	if call.Method == direct.Lookup && s.chance(s.lag) {
		if record, ok := s.books.Lookup(direct.Kind(call.Order.Kind), call.Order.Key.String()); ok && s.now.UTC().Sub(record.CreatedAt) < longestLag {
			return direct.LaggingLookup
		}
	}
	return direct.None
}

// drawCourse chooses what the provider does with a send that reaches it.
func (s *site) drawCourse() direct.Fault {
	switch {
	case s.healed:
		return direct.None
	case s.now < s.emptyUntil:
		return direct.NoBalance
	}
	return s.draw(sendFaults, s.sendRates)
}

func (s *site) draw(faults []direct.Fault, rates []float64) direct.Fault {
	x := s.Float64()
	for i, rate := range rates {
		if x -= rate; x < 0 {
			return faults[i]
		}
	}
	return direct.None
}

// call makes the production call step. A send that is held up on its way lands by the deadline.
func (s *site) call(send bool, order provider.Order, deadline core.Time) provider.Observation {
	seen := engine.Place(context.Background(), s.adapter, send, order)
	if s.Trace != nil {
		s.tracef("%s send=%t %s %s fault=%q: %s", s.Name, send, order.Kind, order.Key, s.last, show(seen))
	}
	switch {
	case send && s.last == direct.LateRequest:
		s.landLate(order, pick(s.world, 0, deadline.Sub(s.now)/8, deadline.Sub(s.now)))
	case send:
		s.announce()
	}
	return s.blur(seen)
}

func (s *site) landLate(order provider.Order, within time.Duration) {
	r := s.byKey[order.Key]
	r.sendsOut++
	s.after(within, func() {
		r.sendsOut--
		seen := s.adapter.Land(slices.IndexFunc(s.adapter.Late(), func(o provider.Order) bool { return o.Key == order.Key }), s.drawCourse())
		s.tracef("%s: a late send of %s lands: %s", s.Name, order.Key, show(seen))
		s.announce()
	})
}

// finishPayments ends some of the payments in progress. One in sixteen takes far longer than the rest.
func (s *site) finishPayments() {
	for _, record := range s.books.Pending() {
		if !s.healed && (record.ID%16 == 0 && s.chance(0.98) || s.chance(0.6)) {
			continue
		}
		if s.strikes(0.3) {
			record = must(s.books.Fail(record.Kind, record.Key, ""))
		} else {
			record = must(s.books.Settle(record.Kind, record.Key))
		}
		s.tracef("%s: %s is %s", s.Name, record.Key, record.State)
	}
	s.announce()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
