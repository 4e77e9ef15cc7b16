package reconcile

import (
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Limits on each list of findings in a report. Its counts are always whole.
const (
	MaxFindings       = 10_000
	MaxStoredFindings = 100
)

// Report is the outcome of one run against one provider.
type Report struct {
	// ID numbers the stored reports.
	ID        int64  `json:"id"`
	Provider  string `json:"provider"`
	Scheduled bool   `json:"scheduled"`
	// From and To bound what was compared. To is not included.
	From       time.Time `json:"from"`
	To         time.Time `json:"to"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt"`
	// Complete is false if something could not be compared. Problems then say what.
	Complete bool      `json:"complete"`
	Problems []Problem `json:"problems"`
	// Listed counts the rows read from the provider's lists, and LookedUp the keys asked about.
	Listed   int `json:"listed"`
	LookedUp int `json:"lookedUp"`
	// Balance is absent if it was not compared.
	Balance *Balance `json:"balance,omitempty"`
	Days    []Day    `json:"days"`
	// Repairs are what this run booked that needs nobody's attention.
	Repairs     []Finding `json:"repairs"`
	RepairCount int       `json:"repairCount"`
	// Differences are all that wait for an admin, whichever run or webhook found them.
	Differences     []Finding `json:"differences"`
	DifferenceCount int       `json:"differenceCount"`
}

// Clean reports whether all was compared and no difference is open.
func (r *Report) Clean() bool { return r.Complete && r.DifferenceCount == 0 }

// HideDetails removes the provider's raw text, which only admins may see.
func (r *Report) HideDetails() {
	for i := range r.Problems {
		r.Problems[i].Detail = ""
	}
}

// Problem is a part of a run that could not be done.
type Problem struct {
	Message string `json:"message"`
	// Detail may hold the provider's raw text.
	Detail string `json:"detail,omitempty"`
}

// Balance is the provider's own figure.
type Balance struct {
	Amount pix.Amount `json:"amount"`
	// Drift is positive when the provider holds more than our books explain.
	Drift pix.Amount `json:"drift"`
	// Baseline marks the first reading, from which drift is counted.
	Baseline bool `json:"baseline,omitempty"`
}

// Day is one whole Brasília day in our books, after the repairs.
type Day struct {
	Date        string     `json:"date"`
	In          pix.Amount `json:"in"`
	InCount     int64      `json:"inCount"`
	Out         pix.Amount `json:"out"`
	OutCount    int64      `json:"outCount"`
	Repairs     int        `json:"repairs"`
	Differences int        `json:"differences"`
}

// Finding is a repair or a difference.
type Finding struct {
	Date       string            `json:"date"`
	Cause      Cause             `json:"cause"`
	Amount     pix.Amount        `json:"amount"`
	Direction  payment.Direction `json:"direction,omitempty"`
	EndToEndID pix.EndToEndID    `json:"endToEndId,omitempty"`
	ExternalID string            `json:"externalId,omitempty"`
	// Expected is our own figure, where Amount is another one of the provider's.
	Expected pix.Amount `json:"expected,omitempty"`
	// Event is what a repair told the business.
	Event payment.EventType `json:"event,omitempty"`
	// CaseID is the case whose resolution explains a difference.
	CaseID   string           `json:"caseId,omitempty"`
	CaseType payment.CaseType `json:"caseType,omitempty"`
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

// Words gives the cause as people read it.
func (c Cause) Words() string { return causeWords[c] }
