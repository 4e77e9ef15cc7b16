// Package check tries an adapter's assumptions on a real account, for a few centavos.
//
// A Plan says what it may spend before anything is sent. Its Run sends each payout once, and sends
// no more after the first sign that an assumption about money is broken.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

const (
	payoutAmount  pix.Amount = 1
	changedAmount pix.Amount = 2
	chargeAmount  pix.Amount = 123
	// wrongUnit is how many times too much a provider pays if it reads our centavos as reais.
	wrongUnit = 100
	// stranger is Banco Central's own CNPJ: a valid tax id that owns no key of the user's.
	stranger pix.TaxID = "00038166000105"
)

// Assumption names one thing that the gateway relies on.
type Assumption string

// The assumptions, in the order in which they are tried.
const (
	Credentials   Assumption = "credentials"
	UnknownKey    Assumption = "unknown_key"
	Charge        Assumption = "charge"
	Payout        Assumption = "payout"
	Unit          Assumption = "unit"
	Replay        Assumption = "replay"
	ChangedReplay Assumption = "changed_replay"
	WrongOwner    Assumption = "wrong_owner"
)

// Verdict is what a run found of one assumption.
type Verdict string

// The verdicts.
const (
	Held Verdict = "held"
	// Broken means that the provider did something which the assumption rules out.
	Broken Verdict = "broken"
	// Blocked means that the provider was out of reach, unclear, or did not carry out the order.
	// It disproves nothing.
	Blocked Verdict = "blocked"
	// NotTried also covers a try that proved nothing.
	NotTried Verdict = "not_tried"
)

// Step is one assumption and how it is tried.
type Step struct {
	Assumption Assumption `json:"assumption"`
	// Claim states the assumption in a sentence, and Action what is done to try it.
	Claim  string `json:"claim"`
	Action string `json:"action"`
}

// Result is the verdict on one step.
type Result struct {
	Step
	Verdict Verdict `json:"verdict"`
	// Evidence may quote the provider, and so hold the payee's data. Show it; do not log it.
	Evidence string `json:"evidence"`
	// Optional marks an assumption that the gateway does not make of this adapter.
	Optional bool `json:"optional,omitempty"`
}

// Passed reports whether the results are those of a whole run in which every assumption held.
func Passed(results []Result) bool {
	return slices.EqualFunc(results, trials, func(result Result, trial trial) bool {
		excused := result.Optional && result.Verdict == NotTried
		return result.Assumption == trial.Assumption && (result.Verdict == Held || excused)
	})
}

// Options describes a check. Only Payee is required.
type Options struct {
	// Payee receives the payout. It should be the user's own key at another institution.
	Payee pix.Key
	// AskReceived, if set, asks the user how much reached Payee. It is called only when the balance
	// does not confirm the unit of amounts, as when the provider takes a large fee.
	AskReceived func(ctx context.Context) (pix.Amount, error)
	// SendPayout, if set, makes the payout's first send in place of the adapter. It lets the caller put that
	// payout in its own books.
	SendPayout func(ctx context.Context, order provider.Order) provider.Observation
	// Timeout bounds one call. The default is 30 seconds.
	Timeout time.Duration
	// Patience is how long to wait for a record or the balance to settle. The default is 2 minutes.
	Patience time.Duration
	// PollInterval is the wait between lookups. The default is 2 seconds.
	PollInterval time.Duration
}

// Plan is a check that has not begun. Changing its fields changes nothing that it does.
type Plan struct {
	Account string  `json:"account"`
	Live    bool    `json:"live"`
	Payee   pix.Key `json:"payee"`
	// Spend is what reaches Payee if every assumption holds.
	Spend pix.Amount `json:"spend"`
	// MaxSpend is what reaches Payee if the provider reads centavos as reais, pays every replay,
	// hides both, and ignores a tax id. The provider's own fees come on top.
	MaxSpend pix.Amount `json:"maxSpend"`
	// PayoutKey, WrongOwnerKey and ChargeKey are the provider keys that the run uses.
	PayoutKey     uuid.UUID `json:"payoutKey"`
	WrongOwnerKey uuid.UUID `json:"wrongOwnerKey"`
	ChargeKey     uuid.UUID `json:"chargeKey"`
	Steps         []Step    `json:"steps"`

	run     *run
	started atomic.Bool
}

// NewPlan prepares a check. It makes no call.
func NewPlan(adapter provider.Adapter, options Options) (*Plan, error) {
	if options.Payee.Value == "" {
		return nil, errors.New("name the Pix key that receives the test payout")
	}
	var err error
	if options.Payee, err = pix.ParseKey(options.Payee.Value, options.Payee.Type); err != nil {
		return nil, fmt.Errorf("the Pix key for the test payout: %w", err)
	}
	if min(options.Timeout, options.Patience, options.PollInterval) < 0 {
		return nil, errors.New("a timeout or interval is negative")
	}
	options.Timeout = cmp.Or(options.Timeout, 30*time.Second)
	options.Patience = cmp.Or(options.Patience, 2*time.Minute)
	options.PollInterval = cmp.Or(options.PollInterval, 2*time.Second)

	traits := adapter.Traits()
	state := &run{Options: options, adapter: adapter, traits: traits, payoutKey: uuid.New(), wrongOwnerKey: uuid.New(), chargeKey: uuid.New()}
	plan := &Plan{
		Account: traits.Account, Live: traits.Live, Payee: options.Payee,
		Spend: payoutAmount, PayoutKey: state.payoutKey, WrongOwnerKey: state.wrongOwnerKey, ChargeKey: state.chargeKey, run: state,
	}
	for _, trial := range trials {
		if trial.excuse(traits) == "" {
			plan.Steps = append(plan.Steps, trial.Step)
			plan.MaxSpend += trial.sends * wrongUnit
		}
	}
	return plan, nil
}

// Run tries each step in turn and yields its result. A plan is spent once: ranging over Run again
// sends nothing, and yields every step as not tried.
func (p *Plan) Run(ctx context.Context) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		spent := p.started.Swap(true)
		cleared := map[Assumption]bool{}
		for _, trial := range trials {
			excuse := trial.excuse(p.run.traits)
			result := Result{Step: trial.Step, Optional: excuse != ""}
			missing := slices.IndexFunc(trial.needs, func(need Assumption) bool { return !cleared[need] })
			switch {
			case spent:
				result.Verdict, result.Evidence = NotTried, "this plan has already run"
			case result.Optional:
				result.Verdict, result.Evidence = NotTried, excuse
			case ctx.Err() != nil:
				result.Verdict, result.Evidence = NotTried, "the check was interrupted"
			case missing >= 0:
				result.Verdict, result.Evidence = NotTried, fmt.Sprintf("it is tried only once %s has held", trial.needs[missing])
			default:
				result.Verdict, result.Evidence = trial.try(p.run, ctx)
				// A balance that shows nothing leaves this trial open, but the later ones may still find a fault.
				cleared[trial.Assumption] = result.Verdict == NotTried && p.run.balanceIsBlind
				if ctx.Err() != nil && result.Verdict == Blocked {
					result.Verdict, result.Evidence = NotTried, "the check was interrupted: "+result.Evidence
				}
			}
			if result.Verdict == Held || result.Optional {
				cleared[trial.Assumption] = true
			}
			if !yield(result) {
				return
			}
		}
	}
}
