package payment

import "github.com/pixonce/pixonce/pix"

// BatchUpload is what a person gives to preview a batch, and gives again to pay it.
type BatchUpload struct {
	// Payouts is the CSV or xlsx file.
	Payouts []byte
	// Result is the result file of a run that a restore may have wiped out, or nil.
	Result  []byte
	Choices BatchChoices
}

// BatchChoices answers a preview's questions about how to read a file.
type BatchChoices struct {
	// Sheet names the sheet to read, in a workbook that has several filled ones.
	Sheet string
	// Columns says which column gives a field, each as FIELD=TITLE, such as "wallet=Loja".
	Columns []string
	// IgnoreColumns holds the titles of columns that do not bear on the payments.
	IgnoreColumns []string
	HiddenRows    HiddenRowsChoice
}

// HiddenRowsChoice says what to do with the rows that a sheet hides or filters out.
type HiddenRowsChoice string

// What can be done with hidden rows. With neither, a sheet that has any cannot be paid.
const (
	SkipHiddenRows HiddenRowsChoice = "skip"
	PayHiddenRows  HiddenRowsChoice = "pay"
)

// BatchLayout says how a file was read. Each question that it raises is also among the preview's errors.
type BatchLayout struct {
	Sheet          string        `json:"sheet" doc:"The sheet that was read. Empty for CSV."`
	OtherSheets    []string      `json:"otherSheets" doc:"The other filled sheets, hidden ones too. With any, choose a sheet."`
	Columns        []BatchColumn `json:"columns" doc:"Each column that has a title or a value, in the file's order."`
	IgnoredColumns []string      `json:"ignoredColumns" doc:"The titles of the filled columns that are not read."`
	HiddenRows     []int         `json:"hiddenRows" doc:"Up to 1000 lines that the sheet hides. With any, choose hiddenRows."`
	HiddenRowCount int           `json:"hiddenRowCount" doc:"How many such lines there are."`
}

// BatchColumn is one column of a payout file.
type BatchColumn struct {
	Title  string `json:"title" doc:"Its title, or its place, as in #3, if it has no title of its own."`
	ReadAs string `json:"readAs" doc:"The field that it gives. Empty if it is not read."`
	Hidden bool   `json:"hidden,omitempty" doc:"The sheet hides it."`
	Empty  bool   `json:"empty,omitempty" doc:"No payment has a value in it."`
	// Undecided stops the payment until the column is mapped or ignored.
	Undecided bool `json:"undecided,omitempty" doc:"Nothing is paid until this column is mapped or ignored."`
}

// WalletTally is what a batch takes from one wallet, which may be Business.
type WalletTally struct {
	Wallet string     `json:"wallet"`
	Count  int64      `json:"count" doc:"How many rows it pays."`
	Total  pix.Amount `json:"total" doc:"Their sum, in centavos."`
}
