package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Fault names one way for a call or a webhook to go wrong.
type Fault string

// Faults of any call.
const (
	// None is a turn in a script at which nothing goes wrong.
	None Fault = "none"
	// LostRequest closes the connection without running the request.
	LostRequest Fault = "lost_request"
	// LostReply runs the request, then closes the connection.
	LostReply Fault = "lost_reply"
	// ErrorBefore answers 503 without running the request.
	ErrorBefore Fault = "503_before"
	// ErrorAfter runs the request, then answers 503.
	ErrorAfter Fault = "503_after"
	// Garbage runs the request, then answers 200 with a body that is not JSON.
	Garbage Fault = "garbage"
	// Slow runs and answers the request after the delay, even if the client has given up.
	Slow Fault = "slow"
	// RateLimited answers 429 with Retry-After.
	RateLimited Fault = "rate_limited"
	// ExpiredToken revokes the caller's token and answers 401.
	ExpiredToken Fault = "expired_token"
)

// Faults of a write.
const (
	// LateRequest closes the connection, and runs the request after the delay.
	LateRequest Fault = "late_request"
	// LaggingLookup is LostReply, after which lookups miss the new key for the delay.
	LaggingLookup Fault = "lagging_lookup"
	// Refused turns a new order down for its content.
	Refused Fault = "refused"
	// Failed accepts a new order and fails it at once.
	Failed Fault = "failed"
)

// Faults of a payout or a refund.
const (
	// NoBalance turns it down for lack of funds.
	NoBalance Fault = "no_balance"
	// Pending answers that it is in progress, and pays it after the delay.
	Pending Fault = "pending"
	// LateFailure answers that it is in progress, and fails it after the delay.
	LateFailure Fault = "late_failure"
	// Stuck leaves it in progress until it is settled or failed by hand, or the sandbox is healed.
	Stuck Fault = "stuck"
	// EarlyWebhook pays it and sends its webhook, and only then answers that it is in progress.
	EarlyWebhook Fault = "early_webhook"
)

// Faults of a webhook.
const (
	// DuplicateWebhook delivers it again once it has been accepted.
	DuplicateWebhook Fault = "duplicate_webhook"
	// ReorderedWebhook holds it for the delay, so that later ones overtake it.
	ReorderedWebhook Fault = "reordered_webhook"
	// MissingWebhook never sends it.
	MissingWebhook Fault = "missing_webhook"
)

var (
	callFaults    = []Fault{LostRequest, LostReply, ErrorBefore, ErrorAfter, Garbage, Slow, RateLimited, ExpiredToken}
	chargeFaults  = slices.Concat(callFaults, []Fault{LateRequest, LaggingLookup, Refused, Failed})
	draftFaults   = slices.Concat(callFaults, []Fault{LateRequest, LaggingLookup, Refused})
	writeFaults   = slices.Concat(chargeFaults, []Fault{NoBalance, Pending, LateFailure, Stuck, EarlyWebhook})
	webhookFaults = []Fault{DuplicateWebhook, ReorderedWebhook, MissingWebhook}
)

// KnownFaults lists every fault.
func KnownFaults() []Fault { return slices.Concat(writeFaults, webhookFaults) }

// DefaultDelay is a plan's delay if it names none.
const DefaultDelay = time.Second

// Plan says which faults to inject. The zero value injects none.
type Plan struct {
	// Next scripts the coming writes, one fault each. The faults of a webhook in it form a script of
	// their own, for the coming webhooks.
	Next []Fault `json:"next"`
	// NextReads scripts the coming lookups, lists and balance reads.
	NextReads []Fault `json:"nextReads"`
	// Rates gives each fault's chance once its script has run out. A call or a webhook meets at
	// most one fault, so the rates of each add up to at most 1.
	Rates map[Fault]float64 `json:"rates"`
	// Seed fixes the faults drawn for writes, for reads and for webhooks, each in order of arrival.
	Seed uint64 `json:"seed"`
	// Delay is how long whatever is slow, late, lagging, pending or reordered waits.
	Delay time.Duration `json:"-"`
}

func (p Plan) check() error {
	for _, fault := range slices.Concat(p.Next, p.NextReads, slices.Sorted(maps.Keys(p.Rates))) {
		if fault != None && !slices.Contains(KnownFaults(), fault) {
			return fmt.Errorf("unknown fault %q: the faults are %s", fault, joinFaults(KnownFaults()))
		}
		if rate := p.Rates[fault]; !(rate >= 0 && rate <= 1) {
			return fmt.Errorf("the rate of %s must be from 0 to 1", fault)
		}
	}
	for _, fault := range p.NextReads {
		if fault != None && !slices.Contains(callFaults, fault) {
			return fmt.Errorf("%s cannot happen to a read: use %s", fault, joinFaults(callFaults))
		}
	}
	for _, group := range [][]Fault{writeFaults, webhookFaults} {
		sum := 0.0
		for _, fault := range group {
			sum += p.Rates[fault]
		}
		if sum > 1+1e-9 {
			return fmt.Errorf("the rates add up to %.3g, but a call or a webhook meets at most one fault", sum)
		}
	}
	if p.Delay < 0 {
		return fmt.Errorf("the delay %s is negative", p.Delay)
	}
	return nil
}

func joinFaults(faults []Fault) string {
	names := make([]string, len(faults))
	for i, fault := range faults {
		names[i] = string(fault)
	}
	return strings.Join(names, ", ")
}
