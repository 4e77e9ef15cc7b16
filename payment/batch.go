package payment

import (
	"time"

	"github.com/pixonce/pixonce/pix"
)

// BatchState says how far a bulk payout has come.
type BatchState string

// The states of a batch.
const (
	BatchRunning BatchState = "running"
	// BatchHeld follows a restore: rows with no operation yet wait until the file is given again.
	BatchHeld BatchState = "held"
	// BatchDone means that every row has ended, not that every row was paid.
	BatchDone BatchState = "done"
)

// Tally is a number of rows, and the sum of their amounts.
type Tally struct {
	Count int64      `json:"count"`
	Total pix.Amount `json:"total"`
}

// Batch is a stored bulk payout. Each row is in one of its five tallies.
type Batch struct {
	Name  string     `json:"name"`
	State BatchState `json:"state"`
	Count int64      `json:"count"`
	Total pix.Amount `json:"total"`
	// Digest is equal for files with the same rows, in any order or format.
	Digest    string `json:"digest"`
	Pending   Tally  `json:"pending"`
	Succeeded Tally  `json:"succeeded"`
	Failed    Tally  `json:"failed"`
	Cancelled Tally  `json:"cancelled"`
	// Refused counts rows whose id another operation took after the batch was stored.
	Refused Tally `json:"refused"`
	// Waiting says why rows are not being turned into operations, while that is so.
	Waiting    string    `json:"waiting,omitempty"`
	CreatedBy  string    `json:"createdBy"`
	CreatedAt  time.Time `json:"createdAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
}

// BatchRow is one payment of a payout file, normalised.
type BatchRow struct {
	// Line is the CSV line on which the row starts, or the sheet's row number.
	Line        int         `json:"line"`
	ExternalID  string      `json:"externalId"`
	PixKey      string      `json:"pixKey"`
	PixKeyType  pix.KeyType `json:"pixKeyType"`
	Amount      pix.Amount  `json:"amount"`
	Description string      `json:"description,omitempty"`
	TaxID       string      `json:"taxId,omitempty"`
	Wallet      string      `json:"wallet,omitempty"`
}

// Request is the withdrawal that the row asks for.
func (r BatchRow) Request() WithdrawalRequest {
	return WithdrawalRequest{
		ExternalID: r.ExternalID, Amount: r.Amount, PixKey: r.PixKey, PixKeyType: r.PixKeyType,
		TaxID: r.TaxID, Wallet: r.Wallet, Description: r.Description,
	}
}

// LineNote is a message about one line of a payout file.
type LineNote struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Limits on the lists of a BatchPreview. Its counts are never cut short.
const (
	MaxPreviewRows  = 100
	MaxPreviewNotes = 1000
)

// BatchPreview is what paying a file would do.
type BatchPreview struct {
	Name string `json:"name"`
	// Count and Total cover the rows that could be read.
	Count  int64      `json:"count"`
	Total  pix.Amount `json:"total"`
	Digest string     `json:"digest"`
	// Rows are the first of the file.
	Rows []BatchRow `json:"rows"`
	// Errors must be empty before the batch can be paid.
	Errors     []LineNote `json:"errors"`
	ErrorCount int        `json:"errorCount"`
	// Repairs tells what was changed or skipped in reading the file.
	Repairs     []LineNote `json:"repairs"`
	RepairCount int        `json:"repairCount"`
	// Warnings names rows that will not be paid: a wallet lacks the funds, or the id is cancelled.
	Warnings     []LineNote `json:"warnings"`
	WarningCount int        `json:"warningCount"`

	// Twins, LookAlikes and AfterRestore each need confirming. Twins groups the lines that pay one
	// amount to one key.
	Twins      [][]int     `json:"twins"`
	TwinCount  int         `json:"twinCount"`
	LookAlikes []LookAlike `json:"lookAlikes"`
	// AfterRestore means that the gateway may have forgotten an earlier run of this batch. The rows
	// that failed in that run must be cancelled first, or they may be paid now.
	AfterRestore bool `json:"afterRestore"`
	// Recovering means that the gateway is in recovery.
	Recovering bool `json:"recovering"`

	// Stored is set if the name already holds these rows. Paying it again pays nobody twice.
	Stored *Batch `json:"stored,omitempty"`
}

// LookAlike is a recent batch that pays many of the same amounts to the same keys.
type LookAlike struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
	// Shared counts the rows that the two have in common.
	Shared    int       `json:"shared"`
	CreatedAt time.Time `json:"createdAt"`
}

// BatchConfirmation is what a person agreed to. A file that differs from it is refused.
type BatchConfirmation struct {
	Count  int64
	Total  pix.Amount
	Digest string
	// Each of these accepts what the preview's field of the same name showed.
	Twins, LookAlikes, AfterRestore bool
	// NeverGiven states that no restore can have wiped this batch out. Its rows are then sent even if the
	// provider may have forgotten their keys, where with AfterRestore they would go to review.
	NeverGiven bool
}

// Confirmation agrees to the preview's rows, and to nothing that needs its own confirming.
func (p BatchPreview) Confirmation() BatchConfirmation {
	return BatchConfirmation{Count: p.Count, Total: p.Total, Digest: p.Digest}
}

// MayBeNew reports whether NeverGiven can stand in for AfterRestore: recovery has ended, and the name
// is not stored.
func (p BatchPreview) MayBeNew() bool { return p.AfterRestore && !p.Recovering && p.Stored == nil }
