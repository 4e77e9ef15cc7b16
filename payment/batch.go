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
	// BatchHeld follows a restore: the rows that no provider has paid wait until the file is given again.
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
	// TooLate is set only in the answer to paying with a result file.
	TooLate []int `json:"tooLate,omitempty" doc:"Only in the answer to paying with a result file: the lines that it reports as unpaid, and that a provider may have after all. Check that they were not also paid another way."`
	// Waiting says what keeps the batch from going on, while something does.
	Waiting    string    `json:"waiting,omitempty" doc:"What keeps the batch from going on, such as a recovery or rows that await approval."`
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
	BatchLayout
	// Count and Total cover the rows that could be read.
	Count   int64         `json:"count"`
	Total   pix.Amount    `json:"total"`
	Digest  string        `json:"digest" doc:"Send it back as it is. It stands for the rows, and for the look-alikes that are shown."`
	Wallets []WalletTally `json:"wallets" doc:"What the rows take from each of up to 100 wallets. @business is first, if it pays any."`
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
	// that failed in that run may be paid now, unless its result file is given or they are cancelled first.
	AfterRestore bool `json:"afterRestore" doc:"A restore may have wiped out an earlier run. Give that run's result file; or else confirm afterRestore or neverGiven."`
	// Result is set if a result file was given, and a restore bears on the batch.
	Result *EarlierResult `json:"result,omitempty"`
	// PaidElsewhere names rows that may have failed in a forgotten run, and been paid by another withdrawal.
	PaidElsewhere      []LineNote `json:"paidElsewhere" doc:"After a restore, up to 1000 rows that no result file settles, and that another withdrawal since the backup matches in key and amount."`
	PaidElsewhereCount int        `json:"paidElsewhereCount" doc:"How many such rows there are."`
	// Recovering means that the gateway is in recovery.
	Recovering bool `json:"recovering"`

	// Stored is set if the name already holds these rows. Paying it again pays nobody twice.
	Stored *Batch `json:"stored,omitempty"`
}

// EarlierResult is what the result file of a run that a restore wiped out says.
type EarlierResult struct {
	Digest      string `json:"digest" doc:"Stands for each row's status. Confirm it as resultDigest."`
	Unpaid      Tally  `json:"unpaid" doc:"The rows that failed or were cancelled. Paying cancels them first, so they stay unpaid."`
	Pending     Tally  `json:"pending" doc:"The rows that had not ended when the file was written. With any, afterRestore must be confirmed too."`
	WaitSeconds int64  `json:"waitSeconds" doc:"How long until the unpaid rows can be cancelled. Until then paying gets 503, and stores nothing."`
}

// LookAlike is a recent batch that has paid, or may yet pay, some of the same amounts to the same keys.
type LookAlike struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
	// Shared counts the rows that the two have in common, leaving out those that failed or were cancelled in it.
	Shared    int       `json:"shared"`
	Lines     []int     `json:"lines" doc:"Up to 1000 of those rows, by their lines in the previewed file."`
	CreatedAt time.Time `json:"createdAt"`
}

// BatchConfirmation is what a person agreed to. A file that differs from it is refused.
type BatchConfirmation struct {
	Count  int64
	Total  pix.Amount
	Digest string
	// ResultDigest is that of the preview's Result, if it has one.
	ResultDigest string
	// Each of these accepts what the preview's field of the same name showed.
	Twins, LookAlikes, AfterRestore bool
	// NeverGiven states that no restore can have wiped this batch out. Its rows are then sent even if the
	// provider may have forgotten their keys, where with AfterRestore they would go to review.
	NeverGiven bool
}

// Confirmation agrees to the preview's rows, and to nothing that needs its own confirming.
func (p BatchPreview) Confirmation() BatchConfirmation {
	confirmed := BatchConfirmation{Count: p.Count, Total: p.Total, Digest: p.Digest}
	if p.Result != nil {
		confirmed.ResultDigest = p.Result.Digest
	}
	return confirmed
}

// NeedsAfterRestore reports whether a person must vouch for rows of a forgotten run that no result file settles.
func (p BatchPreview) NeedsAfterRestore() bool {
	return p.AfterRestore && (p.Result == nil || p.Result.Pending.Count > 0)
}

// MayBeNew reports whether NeverGiven can stand in for AfterRestore: recovery has ended, the name
// is not stored, and no result file shows an earlier run.
func (p BatchPreview) MayBeNew() bool {
	return p.AfterRestore && !p.Recovering && p.Stored == nil && p.Result == nil
}
