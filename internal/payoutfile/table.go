package payoutfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// table sorts a file's records into payments, totals and what is neither.
type table struct {
	File
	header
	totals
	lineOfID map[string]int
	// uses and harmless have an entry for each column up to the last title.
	uses     []columnUse
	harmless []bool
	// messages keeps one copy of each, since every row of a large file may have the same faults.
	messages map[string]string
}

var (
	// footnote starts as a report's closing line does. Any other lone text may be a payee whose row is unfinished.
	footnote = regexp.MustCompile(`^(?i:[#*]+\s*\pL|(gerad|emitid|exportad|impress|atualizad|elaborad|extra[ií]d)[oa] |` +
		`(generated|exported|printed|updated|created|prepared) |(fonte|source|obs|observaç\pL+|notas?|notes?)\.?\s?:|` +
		`(relat[oó]rio|report|p[aá]gina|page|fim do|end of) )[^@]*$`)
	keyDigits   = regexp.MustCompile(`(\d[./-]?){9}`)
	wholeNumber = regexp.MustCompile(`^[^.,]*\d(\.\d{3})*$`)
	decimals    = regexp.MustCompile(`^(\d{1,3}(\.\d\d?)?|\d\d0+)$`)
)

func newTable(h header, rows int) *table {
	t := &table{File: emptyFile(), header: h, lineOfID: map[string]int{}, messages: map[string]string{}}
	t.Rows = make([]Row, 0, rows)
	t.uses, t.harmless = make([]columnUse, h.width), make([]bool, h.width)
	for column := range t.harmless {
		t.harmless[column] = harmlessTitles[fold(h.cells[column])] && h.fieldAt(column) == ""
	}
	if original, differs := h.asOriginallyRead(); differs || h.chosen.hiddenRows == payment.SkipHiddenRows {
		t.File.original = &originalReading{header: original, rows: make([]Row, 0, rows)}
	}
	return t
}

func readTable(h header, records []packedRecord) (File, error) {
	above, body := records[:h.index], records[h.index+1:]
	if len(body) > MaxRows {
		return emptyFile(), tooLarge("has more than %d rows", MaxRows)
	}
	t := newTable(h, len(body))
	for _, packed := range above {
		// Sorting a sheet can carry its header down among the payments.
		r := packed.unpack()
		if _, err := pix.ParseReais(h.cell(r, fieldAmount)); err == nil && looksLikeKey(h.cell(r, fieldKey)) {
			t.refuse(r.line, "this looks like a payment, but is above the header")
		}
	}
	for ; len(body) > 0 && isFootnote(body[len(body)-1].unpack()); body = body[:len(body)-1] {
		t.repair(body[len(body)-1].line, "skipped a note below the table")
	}
	for i := range body {
		t.add(body[i].unpack(), i == len(body)-1)
		body[i] = packedRecord{} // frees the text that the row does not keep
	}
	t.Errors = append(t.Errors, t.disagreements()...)
	t.settleHiddenRows()
	if len(t.Rows) == 0 && len(t.Errors) == 0 {
		t.refuse(h.line, "there are no payments below the header")
	}
	t.settleColumns()
	t.summarise()
	return t.File, nil
}

func (t *table) add(r record, last bool) {
	skipped := r.hidden && t.chosen.hiddenRows == payment.SkipHiddenRows
	if fault := cmp.Or(r.fault, t.misalignment(r)); fault != "" && !skipped {
		t.refuse(r.line, t.shared(fault))
		t.noteColumnUse(r)
		t.unknown = true
		return
	}
	if t.repeatedBy(r) || t.addTotal(r, last) {
		return
	}
	row, faults, repairs := readRow(t.header, r)
	if t.File.original != nil && len(faults) == 0 {
		t.File.original.add(r, row)
	}
	if r.hidden {
		t.noteHidden(r.line)
	}
	if skipped {
		t.countSkipped(row.Amount)
		return
	}
	t.noteColumnUse(r)
	t.count(row.Amount)
	for _, fault := range faults {
		t.refuse(r.line, t.shared(fault))
	}
	if t.repeatsID(row) || len(faults) > 0 {
		return
	}
	for _, repair := range repairs {
		t.repair(r.line, t.shared(repair))
	}
	t.Rows = append(t.Rows, row)
}

func (t *table) repeatsID(row Row) bool {
	first, seen := t.lineOfID[row.ExternalID]
	if seen {
		t.refuse(row.Line, fmt.Sprintf("%s: line %d has the same id", fieldID, first))
	} else if row.ExternalID != "" {
		t.lineOfID[row.ExternalID] = row.Line
	}
	return seen
}

func (t *table) noteHidden(line int) {
	t.HiddenRowCount++
	if len(t.HiddenRows) < payment.MaxPreviewNotes {
		t.HiddenRows = append(t.HiddenRows, line)
	}
	switch t.chosen.hiddenRows {
	case payment.SkipHiddenRows:
		t.repair(line, "skipped a row that the sheet hides or filters out")
	case payment.PayHiddenRows:
		t.repair(line, "the row is hidden or filtered out in the sheet, and is paid like the others")
	}
}

func (t *table) shared(message string) string {
	if _, known := t.messages[message]; !known {
		t.messages[message] = message
	}
	return t.messages[message]
}

// misalignment explains cells that cannot be under the titles meant for them.
func (h header) misalignment(r record) string {
	if h.splitsAmount(r) {
		return "a comma seems to split the amount into two cells: write it with a dot and two decimals, or separate the columns with ;"
	}
	for column := h.width; column < len(r.cells); column++ {
		if r.cells[column] != "" {
			return fmt.Sprintf("column %d has a value but no title: name the column, or check for a stray separator", column+1)
		}
	}
	return ""
}

// splitsAmount spots 10,50 left unquoted between commas, which would pay 10. Whatever the next column is,
// nothing tells that from a whole amount with a small number beside it.
func (h header) splitsAmount(r record) bool {
	amount := h.columns[fieldAmount]
	return h.commaSeparated && wholeNumber.MatchString(r.cellAt(amount)) && decimals.MatchString(r.cellAt(amount+1))
}

func isFootnote(r record) bool {
	filled := filledCells(r)
	return r.fault == "" && len(filled) == 1 && footnote.MatchString(filled[0]) && !keyDigits.MatchString(filled[0])
}

func filledCells(r record) []string {
	return slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return cell == "" })
}
