package direct

import (
	"errors"
	"slices"
	"time"

	"github.com/pixonce/pixonce/provider"
)

// Method names one of the adapter's calls.
type Method uint8

// The methods. Each page of a list is a call, and FindPix counts as a Lookup.
const (
	Send Method = iota
	Lookup
	List
	Balance
	methods
)

// Call is what the fault hook is asked about. Only a Send and a Lookup have an Order.
type Call struct {
	Method Method
	Order  provider.Order
}

// Fault is what goes wrong with one call. One that cannot happen to the call does nothing.
type Fault string

// Faults of any call.
const (
	None        Fault = ""
	NotSent     Fault = "not_sent"     // no connection is made
	LostRequest Fault = "lost_request" // not run; Unclear
	LostReply   Fault = "lost_reply"   // run; Unclear
	ErrorBefore Fault = "503_before"   // not run; Unclear
	ErrorAfter  Fault = "503_after"    // run; Unclear
	RateLimited Fault = "rate_limited" // not run; Unavailable, with RetryAfter
	LateRequest Fault = "late_request" // Unclear; a send is kept until Land
)

// Faults of a send. A replay meets NoBalance and Refused only at books that validate first.
const (
	NoBalance Fault = "no_balance"
	Refused   Fault = "refused"
	Pending   Fault = "pending" // in progress until the books' Settle or Fail
	Failed    Fault = "failed"
	LeftDraft Fault = "left_draft" // held as a draft, which the next send approves
)

// LaggingLookup makes a lookup answer NoSuchKey, whatever the books hold. No client can be safe
// against a lag with no bound, so choose it only for a key that is young.
const LaggingLookup Fault = "lagging_lookup"

// RetryAfter is the wait that RateLimited asks for.
const RetryAfter = 100 * time.Millisecond

// Script adds faults for the coming calls of a method, one each, ahead of Options.Faults.
func (a *Adapter) Script(method Method, faults ...Fault) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.scripts[method] = append(a.scripts[method], faults...)
}

// Calls counts the calls of a method so far, faulty ones included.
func (a *Adapter) Calls(method Method) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.calls[method]
}

func (a *Adapter) fault(call Call) Fault {
	a.mu.Lock()
	a.calls[call.Method]++
	script := a.scripts[call.Method]
	a.scripts[call.Method] = script[min(1, len(script)):]
	a.mu.Unlock()
	switch {
	case len(script) > 0:
		return script[0]
	case a.options.Faults != nil:
		return a.options.Faults(call)
	}
	return None
}

// spoil gives what the caller sees in place of the provider's answer, if the fault hides that.
func (f Fault) spoil() (provider.Observation, bool) {
	seen := provider.Observation{Detail: "injected fault: " + string(f)}
	switch f {
	case NotSent:
		seen.Outcome = provider.NotSent
	case RateLimited:
		seen.Outcome, seen.RetryAfter = provider.Unavailable, RetryAfter
	case LostRequest, LostReply, ErrorBefore, ErrorAfter, LateRequest:
		seen.Outcome = provider.Unclear
	default:
		return provider.Observation{}, false
	}
	return seen, true
}

func (f Fault) err() error {
	if seen, spoiled := f.spoil(); spoiled {
		return errors.New(seen.Detail)
	}
	return nil
}

// Late lists the sends that met LateRequest and have not landed, oldest first.
func (a *Adapter) Late() []provider.Order {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.late)
}

// Land lets the late request at this index of Late reach the books, where it meets the given fault
// of a send, or None. The result is the reply that nobody was there to hear.
func (a *Adapter) Land(index int, fault Fault) provider.Observation {
	a.mu.Lock()
	defer a.mu.Unlock()
	order := a.late[index]
	a.late = slices.Delete(a.late, index, index+1)
	return a.place(order, fault)
}

// Heal drops the scripts, lands every late request and pays everything pending. Options.Faults
// goes on being asked.
func (a *Adapter) Heal() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, order := range a.late {
		a.place(order, None)
	}
	a.late, a.scripts = nil, [methods][]Fault{}
	for _, record := range a.books.Pending() {
		_, _ = a.books.Settle(record.Kind, record.Key) // Someone else may have just closed it.
	}
}
