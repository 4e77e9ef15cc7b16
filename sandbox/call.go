package sandbox

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/pixonce/pixonce/sandbox/audit"
	"github.com/pixonce/pixonce/sandbox/books"
)

// call is one request to the provider's API, as a dialect's handler sees it.
type call struct {
	*http.Request
	// body is the whole request body. Request.Body reads it too.
	body []byte

	sandbox *Sandbox
	at      time.Time
	fault   Fault
	// header is the reply's.
	header http.Header
	// What the audit is to hear once the reply is known.
	answer   audit.Answer
	answered func(audit.Answer, int)
	keysRead []string
}

// errSpoiled is what a handler gets for a write that a fault kept from the books. Whatever it
// replies is thrown away.
var errSpoiled = errors.New("the request was not run")

// place hands an order to the books, with the errors of books.Place. Any other error is a 500.
func (c *call) place(order books.Order) (books.Record, error) {
	possible := writeFaults
	if order.Kind == books.Charge {
		possible = chargeFaults
	}
	return c.write(order, possible, func(course books.Course) (books.Record, error) {
		return c.sandbox.books.Place(order, course)
	})
}

// draft is place for a payment that must wait for approve.
func (c *call) draft(order books.Order) (books.Record, error) {
	return c.write(order, draftFaults, func(course books.Course) (books.Record, error) {
		if course == books.Pay {
			course = books.KeepDraft
		}
		return c.sandbox.books.Place(order, course)
	})
}

// approve sets a draft going, with the errors of books.Approve.
func (c *call) approve(kind books.Kind, key string) (books.Record, error) {
	record, ok := c.sandbox.books.Lookup(kind, key)
	if !ok {
		return record, books.ErrNotFound
	}
	return c.write(record.Order, writeFaults, func(course books.Course) (books.Record, error) {
		return c.sandbox.books.Approve(kind, key, course)
	})
}

// lookup finds a key as the client may see it, which under a lagging lookup is not at all.
func (c *call) lookup(kind books.Kind, key string) (books.Record, bool) {
	c.keysRead, c.answer = append(c.keysRead, key), audit.Nothing
	record, ok := c.sandbox.books.Lookup(kind, key)
	if _, lagging := c.sandbox.lagging.Load(key); lagging || !ok {
		return books.Record{}, false
	}
	if record.State != books.Draft {
		c.answer = audit.Shown
	}
	return record, true
}

// shown tells the audit of records that the reply holds, in a list or found by another id.
func (c *call) shown(records ...books.Record) {
	for _, record := range records {
		if record.Key != "" && record.State != books.Draft {
			c.keysRead, c.answer = append(c.keysRead, record.Key), audit.Shown
		}
	}
}

var courses = map[Fault]books.Course{
	Refused: books.Refuse, NoBalance: books.LackFunds, Failed: books.Fail,
	Pending: books.Hold, LateFailure: books.Hold, Stuck: books.Hold, EarlyWebhook: books.Hold,
}

func (c *call) write(order books.Order, possible []Fault, run func(books.Course) (books.Record, error)) (books.Record, error) {
	s := c.sandbox
	if c.fault == None {
		c.fault = s.faults.draw(writes, possible)
	}
	c.answered = s.audit.Write(order, c.entry())
	switch c.fault {
	case LostRequest, ErrorBefore, RateLimited, ExpiredToken:
		return books.Record{}, errSpoiled
	case LateRequest:
		s.timers.after(s.faults.delay(), func() { _, _ = run(books.Pay) }) // Nobody is left to answer.
		return books.Record{}, errSpoiled
	case LaggingLookup:
		if _, known := s.books.Lookup(order.Kind, order.Key); !known {
			s.lagging.Store(order.Key, true)
			s.timers.after(s.faults.delay(), func() { s.lagging.Delete(order.Key) })
		}
	default:
		c.dawdle()
	}
	record, err := run(courses[c.fault])
	if c.answer = audit.Nothing; record.ID != 0 && record.State != books.Draft {
		c.answer = audit.Shown
	}
	if err == nil {
		c.followUp(record)
	}
	return record, err
}

func (c *call) followUp(record books.Record) {
	s := c.sandbox
	switch c.fault {
	case Pending, LateFailure:
		s.finishLater(record, c.fault)
	case EarlyWebhook:
		s.webhooks.overtake(c.Context(), record, func() error {
			_, err := s.books.Settle(record.Kind, record.Key)
			return err
		})
	default:
	}
}

// finishLater ends a pending payment after the delay, unless a control has ended it first.
func (s *Sandbox) finishLater(record books.Record, fault Fault) {
	s.timers.after(s.faults.delay(), func() {
		if fault == LateFailure {
			_, _ = s.books.Fail(record.Kind, record.Key, "")
		} else {
			_, _ = s.books.Settle(record.Kind, record.Key)
		}
	})
}

func (c *call) dawdle() {
	if c.fault != Slow {
		return
	}
	due := make(chan struct{})
	c.sandbox.timers.after(c.sandbox.faults.delay(), func() { close(due) })
	select {
	case <-due:
	case <-c.sandbox.webhooks.ctx.Done():
		panic(http.ErrAbortHandler)
	}
}

func (c *call) entry() audit.Request {
	entry := audit.Request{At: c.at, Call: fmt.Sprintf("%s %.200s", c.Method, c.URL.EscapedPath())}
	if c.fault != None {
		entry.Fault = string(c.fault)
	}
	return entry
}

// report tells the audit what the client learns from a reply with this status; zero is no reply.
func (c *call) report(status int) {
	if c.Context().Err() != nil {
		status = 0
	}
	switch {
	case status == 0 || status >= 500 || c.fault == Garbage:
		c.answer = audit.Unclear
	case status == http.StatusUnauthorized || status == http.StatusTooManyRequests:
		c.answer = audit.TurnedAway
	}
	if c.answered != nil {
		c.answered(c.answer, status)
	}
	for _, key := range c.keysRead {
		entry := c.entry()
		entry.Key, entry.Status = key, status
		c.sandbox.audit.Read(entry, c.answer)
	}
}
