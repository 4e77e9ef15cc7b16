package batch

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
)

// MaxResultBytes allows for the ids, statuses and reasons that a result adds to the largest payout file.
const MaxResultBytes = 3 * payoutfile.MaxBytes

// headerWithin is how far down a result's header may have been pushed by titles.
const headerWithin = 100

// ToldRow is what a result file told its reader about one row, which a restore cannot take back.
type ToldRow struct {
	// Line is the result file's own.
	Line       int
	ExternalID string
	Status     payment.Status
}

// Unpaid reports whether the row was said to have ended with no payment. It may since have been paid another way.
func (r ToldRow) Unpaid() bool { return unpaid(r.Status) }

func unpaid(status payment.Status) bool {
	return status == payment.Failed || status == payment.Cancelled
}

func badResult(format string, args ...any) error { return payment.Invalid("result", format, args...) }

// ReadResult reads what WriteResult wrote, also after a spreadsheet has saved it again. It reads only ids
// and statuses, so it does not matter what became of the amounts and keys.
func ReadResult(data []byte) ([]ToldRow, error) {
	switch {
	case len(data) > MaxResultBytes:
		return nil, payment.Errorf(payment.TooLarge, "result: is larger than any result file")
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return nil, badResult("is a workbook: save it as CSV")
	}
	for _, separator := range ";,\t|" {
		reader := newResultReader(data, separator)
		if idColumn, statusColumn, found := findResultHeader(reader); found {
			return readToldRows(reader, idColumn, statusColumn)
		}
	}
	return nil, errNotResult
}

// resultReader reads a result file as a stream, since it may be three times the size of a payout file.
type resultReader struct {
	*csv.Reader
	source *payoutfile.ItemReader
}

func newResultReader(data []byte, separator rune) resultReader {
	// Ids and statuses are ASCII, which reads the same in every encoding that has no byte-order mark.
	decoder := unicode.BOMOverride(charmap.Windows1252.NewDecoder())
	if !bytes.Contains(data, []byte("\n")) {
		decoder = transform.Chain(decoder, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		}))
	}
	source := &payoutfile.ItemReader{Reader: transform.NewReader(bytes.NewReader(data), decoder)}
	reader := csv.NewReader(source)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	return resultReader{reader, source}
}

func (r resultReader) Read() ([]string, error) {
	cells, err := r.Reader.Read()
	if !errors.Is(err, payoutfile.ErrItemTooLarge) {
		r.source.NextItem()
	}
	return cells, err
}

var errNotResult = badResult("is not a result file: it needs the columns externalId and status, once each")

func findResultHeader(reader resultReader) (idColumn, statusColumn int, found bool) {
	for range headerWithin {
		titles, _ := reader.Read() // a line that cannot be read is not the header
		ids, statuses := columnsTitled(titles, "externalId"), columnsTitled(titles, "status")
		if len(ids) == 1 && len(statuses) == 1 {
			return ids[0], statuses[0], true
		}
	}
	return 0, 0, false
}

func columnsTitled(titles []string, title string) (columns []int) {
	for column := range titles {
		if strings.EqualFold(cellAt(titles, column), title) {
			columns = append(columns, column)
		}
	}
	return columns
}

// cellAt drops the padding, and the marks that keep a spreadsheet from taking text for a number.
func cellAt(cells []string, column int) string {
	if column >= len(cells) {
		return ""
	}
	return strings.Trim(cells[column], " \t\u00A0'=\"")
}

var toldStatuses = []payment.Status{payment.Succeeded, payment.Pending, payment.Failed, payment.Cancelled, statusRefused}

// readToldRows skips lines with no status, such as a total. A row that is lost that way is missed later,
// when the result is matched with its batch.
func readToldRows(reader resultReader, idColumn, statusColumn int) (told []ToldRow, err error) {
	for len(told) <= payoutfile.MaxRows {
		cells, err := reader.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, badResult("line %d has a quote out of place", malformed.StartLine)
		} else if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, errNotResult
		}
		row := ToldRow{ExternalID: cellAt(cells, idColumn), Status: payment.Status(strings.ToUpper(cellAt(cells, statusColumn)))}
		row.Line, _ = reader.FieldPos(0)
		switch {
		case slices.Contains(toldStatuses, row.Status):
			// Both are cut from the whole line, which they would keep in memory.
			row.ExternalID, row.Status = strings.Clone(row.ExternalID), payment.Status(strings.Clone(string(row.Status)))
			told = append(told, row)
		case row.Status != "" && row.Status != "STATUS":
			return nil, badResult("line %d has a status that pixonce does not write", row.Line)
		}
	}
	if len(told) == 0 {
		return nil, badResult("has no rows")
	}
	return told, nil
}
