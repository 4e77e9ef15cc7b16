// Package audit finds where a client of the sandbox broke the seven rules of idempotent payment,
// as far as a provider can see. It knows no dialect.
package audit

import (
	"slices"
	"sync"
	"time"

	"github.com/pixonce/pixonce/sandbox/books"
)

// Request is one call from the client, or one webhook to it.
type Request struct {
	At time.Time `json:"at"`
	// Call is the method and path, or "webhook".
	Call    string `json:"call"`
	Key     string `json:"key"`
	Content string `json:"content,omitempty"`
	Fault   string `json:"fault,omitempty"`
	// Status is the HTTP status of the answer; zero if none reached the sender.
	Status int `json:"status"`
}

// Answer is what the client learned of a key from one reply.
type Answer uint8

// The answers.
const (
	// Unclear is no reply, a 5xx or garbage.
	Unclear Answer = iota
	// TurnedAway is a 401 or a 429. It says nothing about earlier sends.
	TurnedAway
	// Nothing is a refusal, a "no such key" or a draft: nothing is being paid, so far.
	Nothing
	// Shown is the key's record, or word that the key is used.
	Shown
)

// keptRequests bounds a key's memory: its first request and its latest ones are kept.
const keptRequests = 6

// trail is all that is remembered of one key.
type trail struct {
	order    books.Order // of the first write
	requests []*Request
	inFlight int
	// shown is for good: a client that has seen the record has no doubt left to clear.
	shown bool
	// fetched is set once the client has seen it in a reply, and not only in a webhook.
	fetched bool
	// doubted is set by a write with an unclear outcome, and asked by a later clear answer.
	doubted, asked bool
	// twin is the first write of the same payment under a new key.
	twin *Request
	// reuse is a write of other content, and reuseCertain whether it differs in more than its description.
	reuse        *Request
	reuseCertain bool
	// refusal is a duplicate webhook that the client has not accepted.
	refusal *Request
}

// Log follows the keys that a client writes. The zero value is ready, and safe for concurrent use.
type Log struct {
	mu     sync.Mutex
	trails map[string]*trail
	all    []*trail
	// open holds, by payment, the keys whose client may not know the outcome and that have no twin yet.
	open map[books.Order]map[*trail]bool
}

// paymentOf strips an order to what makes two of them the same payment.
func paymentOf(o books.Order) books.Order {
	return books.Order{Kind: o.Kind, Amount: o.Amount, PixKey: o.PixKey, Original: o.Original}
}

// Write notes the arrival of an order. Call the result once, when the request has been answered.
func (l *Log) Write(order books.Order, request Request) (answered func(answer Answer, status int)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	request.Key, request.Content = order.Key, describe(order)
	order.Extra = ""
	t := l.trails[order.Key]
	if t == nil {
		t = l.start(order, &request)
	}
	t.compare(order, &request)
	t.keep(&request)
	t.inFlight++
	l.setOpen(t, !t.shown)
	return func(answer Answer, status int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		request.Status = status
		t.inFlight--
		if answer == Unclear {
			t.doubted, t.asked = true, false
		}
		l.learn(t, answer)
	}
}

func (l *Log) start(order books.Order, request *Request) *trail {
	if l.trails == nil {
		l.trails, l.open = map[string]*trail{}, map[books.Order]map[*trail]bool{}
	}
	for earlier := range l.open[paymentOf(order)] {
		earlier.twin = request
	}
	delete(l.open, paymentOf(order))
	t := &trail{order: order}
	l.trails[order.Key], l.all = t, append(l.all, t)
	return t
}

func (l *Log) setOpen(t *trail, open bool) {
	payment := paymentOf(t.order)
	switch {
	case !open:
		t.twin = nil
		if delete(l.open[payment], t); len(l.open[payment]) == 0 {
			delete(l.open, payment)
		}
	case t.twin != nil || payment.Kind == books.Charge: // A second charge moves no money.
	case l.open[payment] == nil:
		l.open[payment] = map[*trail]bool{t: true}
	default:
		l.open[payment][t] = true
	}
}

func (l *Log) learn(t *trail, answer Answer) {
	t.fetched = t.fetched || answer == Shown
	t.shown = t.shown || t.fetched
	t.asked = t.asked || answer == Nothing
	if t.shown || (!t.doubted && t.inFlight == 0) {
		l.setOpen(t, false)
	}
}

// Read notes a lookup of the request's key, or a list that held it.
func (l *Log) Read(request Request, answer Answer) {
	l.note(&request, func(t *trail) { l.learn(t, answer) })
}

// Webhook notes an attempt to deliver news of the request's key. A duplicate is a message that the
// client had already accepted.
func (l *Log) Webhook(request Request, duplicate bool) {
	l.note(&request, func(t *trail) {
		switch {
		case request.Status/100 == 2:
			t.shown = true
			l.setOpen(t, false)
			if duplicate && t.refusal != nil && !deliberate(t.refusal.Status) {
				t.refusal = nil
			}
		case duplicate && request.Status != 0 && (t.refusal == nil || deliberate(request.Status)):
			t.refusal = &request
		}
	})
}

// deliberate tells a refusal from a status that may only mean "not now".
func deliberate(status int) bool { return status/100 == 4 && status != 408 && status != 429 }

func (l *Log) note(request *Request, update func(*trail)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.trails[request.Key]; t != nil {
		t.keep(request)
		update(t)
	}
}

func (t *trail) keep(request *Request) {
	if len(t.requests) == keptRequests {
		t.requests = slices.Delete(t.requests, 1, 2)
	}
	t.requests = append(t.requests, request)
}

// compare ignores a charge's life, which a client may shorten on a retry to keep its deadline.
func (t *trail) compare(order books.Order, request *Request) {
	switch {
	case t.reuseCertain:
	case paymentOf(order) != paymentOf(t.order) || order.TaxID != t.order.TaxID:
		t.reuse, t.reuseCertain = request, true
	case order.Description != t.order.Description:
		t.reuse = request
	}
}
