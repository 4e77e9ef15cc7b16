package reconcile

import (
	"maps"
	"slices"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Limits on each list of findings in a report. Its counts are always whole.
const (
	maxFindings       = 10_000
	MaxStoredFindings = 100
)

// Report is the outcome of one run against one provider.
type Report struct {
	ID              int64       `json:"id" doc:"Its number among the stored reports."`
	Provider        string      `json:"provider" doc:"The provider's name in the configuration."`
	Scheduled       bool        `json:"scheduled" doc:"False if someone asked for it."`
	DryRun          bool        `json:"dryRun,omitempty" doc:"Marks what reconcile --dry-run prints. Nothing in it was done, and it is never stored."`
	From            time.Time   `json:"from" doc:"The start of what was compared."`
	To              time.Time   `json:"to" doc:"The end of what was compared, which is not included."`
	StartedAt       time.Time   `json:"startedAt" doc:"When the run began."`
	FinishedAt      time.Time   `json:"finishedAt" doc:"When it ended."`
	Complete        bool        `json:"complete" doc:"False if something could not be compared."`
	Problems        []Shortfall `json:"problems" doc:"What could not be compared."`
	Listed          int         `json:"listed" doc:"How many rows were read from the provider's lists."`
	LookedUp        int         `json:"lookedUp" doc:"How many keys were asked about."`
	Balance         *Balance    `json:"balance,omitempty" doc:"Absent if it was not compared."`
	Suspense        *pix.Amount `json:"suspense,omitempty" doc:"The net centavos in @suspense, for all providers, with or without a case. Absent if nothing is there, and in a dry run."`
	Days            []Day       `json:"days" doc:"Each day of the period, and any other that has a finding."`
	Repairs         []Finding   `json:"repairs" doc:"What this run put right. A stored report lists the first 100."`
	RepairCount     int         `json:"repairCount" doc:"How many there were in all."`
	Differences     []Finding   `json:"differences" doc:"All that waits for an admin, whichever run or webhook found it. A stored report lists the first 100."`
	DifferenceCount int         `json:"differenceCount" doc:"How many there are in all."`
}

// Clean reports whether all was compared and no difference is open.
func (r *Report) Clean() bool { return r.Complete && r.DifferenceCount == 0 }

// Agrees reports whether the run is Clean, has found the balance to be just what the books explain, and leaves
// no money without an owner.
func (r *Report) Agrees() bool {
	b := r.Balance
	return r.Clean() && r.Suspense == nil && b != nil && !b.Baseline && b.Drift == 0 && b.Allowance == 0
}

// HideDetails removes the provider's raw text, which only admins may see.
func (r *Report) HideDetails() {
	for i := range r.Problems {
		r.Problems[i].Detail = ""
	}
}

// Shortfall is a part of a run that could not be done.
type Shortfall struct {
	Message string `json:"message" doc:"What could not be done."`
	Detail  string `json:"detail,omitempty" doc:"Why, in the provider's or the database's raw text. For admins only."`
}

// Balance is the provider's own figure.
type Balance struct {
	Amount    pix.Amount `json:"amount" doc:"Centavos."`
	Drift     pix.Amount `json:"drift" doc:"Centavos; positive when the provider holds more than our books explain."`
	Allowance pix.Amount `json:"allowance,omitempty" doc:"Centavos. A drift of up to this much could be hidden by payouts that were sent and have not ended, or by charges that could not be asked about."`
	Baseline  bool       `json:"baseline,omitempty" doc:"Marks the first reading, from which drift is counted."`
}

// Day is one whole Brasília day in our books, after the repairs.
type Day struct {
	Date        string     `json:"date" doc:"Such as 2026-01-31."`
	In          pix.Amount `json:"in" doc:"The centavos that came in."`
	InCount     int64      `json:"inCount" doc:"How many movements brought them."`
	Out         pix.Amount `json:"out" doc:"The centavos that went out."`
	OutCount    int64      `json:"outCount" doc:"How many movements took them."`
	Repairs     int        `json:"repairs" doc:"How many of the repairs belong to this day."`
	Differences int        `json:"differences" doc:"How many of the differences do."`
}

// Finding is a repair or a difference.
type Finding struct {
	Date       string            `json:"date" doc:"The Brasília day on which the money moved, or else on which this was found."`
	Cause      Cause             `json:"cause" doc:"How our books and the provider's came apart."`
	Amount     pix.Amount        `json:"amount" doc:"Centavos."`
	Direction  payment.Direction `json:"direction,omitempty" doc:"Seen from the account at the provider."`
	EndToEndID pix.EndToEndID    `json:"endToEndId,omitempty" doc:"The Pix or return concerned."`
	ExternalID string            `json:"externalId,omitempty" doc:"The operation concerned."`
	Expected   pix.Amount        `json:"expected,omitempty" doc:"Our own figure, where the amount is another one of the provider's."`
	Event      payment.EventType `json:"event,omitempty" doc:"The event that reported a repair."`
	CaseID     string            `json:"caseId,omitempty" doc:"The case whose resolution explains a difference."`
	CaseType   payment.CaseType  `json:"caseType,omitempty" doc:"That case's type."`
	WouldOpen  bool              `json:"wouldOpen,omitempty" doc:"In a dry run, marks a case that does not exist yet."`
}

// Cause says how our books and the provider's came apart.
type Cause string

// The causes.
const (
	MissedCredit      Cause = "missed_credit"
	UnknownPayout     Cause = "unknown_payout"
	OtherAmount       Cause = "other_amount"
	OtherStatus       Cause = "other_status"
	BalanceDrift      Cause = "balance_drift"
	UnrequestedReturn Cause = "unrequested_return"
	MissingAtProvider Cause = "missing_at_provider"
	UnreadableRow     Cause = "unreadable_row"
)

var causeWords = map[Cause]string{
	MissedCredit:      "missed credit",
	UnknownPayout:     "payout that we never made",
	OtherAmount:       "other amount",
	OtherStatus:       "other status",
	BalanceDrift:      "balance drift",
	UnrequestedReturn: "return that we never asked for",
	MissingAtProvider: "missing at the provider",
	UnreadableRow:     "unreadable row",
}

// Causes lists every cause.
func Causes() []Cause { return slices.Sorted(maps.Keys(causeWords)) }
