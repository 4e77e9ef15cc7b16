// Package payoutfile reads bulk payout files, CSV or xlsx, as people really save
// them, and gives their rows identities that survive re-sorting and re-saving.
//
// It repairs only what has one possible reading, and refuses the rest by line. It asks about each filled
// column, sheet or hidden row that it would not pay by. No message repeats a cell's content, titles aside.
package payoutfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Limits on a file. Past any of them Read fails with payment.TooLarge.
const (
	MaxBytes         = 32 << 20
	MaxUnzippedBytes = 128 << 20 // of an xlsx workbook
	MaxTextBytes     = 40 << 20  // of all cells together, as UTF-8
	MaxRows          = 200_000   // below the header, blank rows aside
	MaxColumns       = 1000
	MaxCells         = 8_000_000 // blank ones too
)

// ErrTooManyBytes refuses a file of more than MaxBytes.
var ErrTooManyBytes = tooLarge("is larger than %d MiB", MaxBytes>>20)

// File is what a payout file asks for. It must not be paid while it has Errors.
type File struct {
	payment.BatchLayout
	// Rows holds the valid rows, in the file's order.
	Rows   []Row  `json:"rows"`
	Errors []Note `json:"errors"`
	// Repairs tells what was changed or skipped, for a person to see before paying.
	Repairs []Note `json:"repairs"`
	// Twins groups the lines that pay the same amount to the same key.
	Twins [][]int `json:"twins"`
	// Total is the sum of Rows.
	Total pix.Amount `json:"total"`
	// Wallets is what Rows take from each of their first wallets.
	Wallets []payment.WalletTally `json:"wallets"`

	// Questions counts the Errors that a payment.BatchChoices can answer.
	Questions int `json:"-"`
	// original is set if later titles or a person's choices made the reading differ from the original one.
	original *originalReading
}

// Row is one payment. Its ExternalID is empty if the file gives none; see File.WithIDs.
type Row = payment.BatchRow

// Note is a message about one line of the file.
type Note = payment.LineNote

// Read reads a CSV or xlsx file, telling them apart by content. It returns a *payment.Error only when the
// choices are malformed, or the file is too large or is neither; every other problem is among the File's
// Errors. The File's slices are never nil.
func Read(data []byte, given payment.BatchChoices) (file File, err error) {
	chosen, err := parseChoices(given)
	switch {
	case err != nil:
		return emptyFile(), err
	case len(data) > MaxBytes:
		return emptyFile(), ErrTooManyBytes
	case bytes.HasPrefix(data, []byte("\xD0\xCF\x11\xE0")):
		return emptyFile(), unreadable("is an old .xls workbook, or has a password")
	case isZip(data):
		file, err = readWorkbook(data, chosen)
	default:
		file, err = readCSV(data, chosen)
		if err == nil && chosen.sheet != "" {
			file.ask(1, "a sheet is chosen, but the file is CSV and has none")
		}
	}
	byLine := func(a, b Note) int { return cmp.Compare(a.Line, b.Line) }
	slices.SortStableFunc(file.Errors, byLine)
	slices.SortStableFunc(file.Repairs, byLine)
	return file, err
}

// MaxMemory is the most that MemoryFor gives.
const MaxMemory = 96 << 20

// MemoryFor estimates, from sizes alone, the memory that reading a file and checking its rows holds,
// beside the file itself.
func MemoryFor(data []byte) int64 {
	// The shortest rows take the most for their size: nine bytes of CSV become half a kilobyte.
	const parsers, timesCSV, timesXML = 4 << 20, 64, 16
	if !isZip(data) {
		return min(parsers+timesCSV*int64(len(data)), MaxMemory)
	}
	zipped, err := openArchive(data)
	if err != nil {
		return parsers
	}
	return min(parsers+timesXML*int64(zipped.unzipped), MaxMemory)
}

func emptyFile() File {
	return File{
		BatchLayout: payment.BatchLayout{
			OtherSheets: []string{}, Columns: []payment.BatchColumn{}, IgnoredColumns: []string{}, HiddenRows: []int{},
		},
		Rows: []Row{}, Errors: []Note{}, Repairs: []Note{}, Twins: [][]int{}, Wallets: []payment.WalletTally{},
	}
}

func (f *File) refuse(line int, message string) {
	f.Errors = append(f.Errors, Note{Line: line, Message: message})
}

func (f *File) repair(line int, message string) {
	f.Repairs = append(f.Repairs, Note{Line: line, Message: message})
}

// ask stops the payment until a person has chosen.
func (f *File) ask(line int, question string) {
	f.refuse(line, question)
	f.Questions++
}

func tooLarge(format string, limit int) error {
	return payment.Errorf(payment.TooLarge, "the file %s: split it into smaller batches", fmt.Sprintf(format, limit))
}

func unreadable(cause string) error {
	return payment.Errorf(payment.InvalidRequest, "the file %s: save it again as xlsx or as CSV UTF-8", cause)
}
