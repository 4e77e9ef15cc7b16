package payoutfile

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/pixonce/pixonce/pix"
)

var (
	// A spreadsheet in another locale splits at another separator, so a cell may start after any of them.
	formulaStart   = regexp.MustCompile(`(^|[;,\t\r\n])([\v\f\pZ\p{Cf}"]*[=+\-@＝＋－＠])`)
	negativeNumber = regexp.MustCompile(`^-\d+([.,]\d+)?$`)
)

// Writer writes CSV that Excel in Brazil opens with a double click (UTF-8 with a
// byte-order mark, semicolons), and in which no cell can run as a formula.
type Writer struct {
	out     io.Writer
	csv     *csv.Writer
	started bool
}

// NewWriter returns a Writer. Call Flush when done.
func NewWriter(out io.Writer) *Writer {
	writer := csv.NewWriter(out)
	writer.Comma = ';'
	return &Writer{out: out, csv: writer}
}

// Write writes one row.
func (w *Writer) Write(cells ...string) error {
	if !w.started {
		w.started = true
		if _, err := io.WriteString(w.out, "\uFEFF"); err != nil {
			return err
		}
	}
	cells = slices.Clone(cells)
	for i, cell := range cells {
		cells[i] = SafeCell(cell)
	}
	return w.csv.Write(cells)
}

// Flush writes out what is buffered, and reports any earlier failure to write a row.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

// SafeCell puts an apostrophe before whatever a spreadsheet could take for a
// formula. A plain negative number stays a number.
func SafeCell(text string) string {
	if negativeNumber.MatchString(text) {
		return text
	}
	return formulaStart.ReplaceAllString(text, "$1'$2")
}

// AmountCell writes an amount that Excel in Brazil can add up: "1234,56".
func AmountCell(amount pix.Amount) string { return strings.Replace(amount.Decimal(), ".", ",", 1) }
