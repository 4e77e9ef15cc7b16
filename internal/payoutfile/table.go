package payoutfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/pixonce/pixonce/pix"
)

// table sorts a file's records into payments, totals and what is neither.
type table struct {
	File
	header
	totals
	lineOfID map[string]int
}

var (
	// sentence starts with a word, and has no @ or word with the digits of a key.
	sentence    = regexp.MustCompile(`^[#*\s]*\pL+[:.]?\s[^@]*$`)
	keyDigits   = regexp.MustCompile(`(\d[./-]?){9}`)
	wholeNumber = regexp.MustCompile(`^[^.,]*\d$`)
	decimals    = regexp.MustCompile(`^\d{1,3}(\.\d\d?)?$`)
)

func readTable(h header, records []record) (File, error) {
	above, body := records[:h.index], records[h.index+1:]
	switch {
	case len(body) > MaxRows:
		return emptyFile(), tooLarge("has more than %d rows", MaxRows)
	case h.clash != "":
		return refusedFile(h.line, h.clash), nil
	}
	t := table{File: emptyFile(), header: h, lineOfID: map[string]int{}}
	for _, r := range above {
		// Sorting a sheet can carry its header down among the payments.
		if _, err := pix.ParseReais(h.cell(r, fieldAmount)); err == nil && looksLikeKey(h.cell(r, fieldKey)) {
			t.refuse(r.line, "this looks like a payment, but is above the header")
		}
	}
	for ; len(body) > 0 && isFootnote(body[len(body)-1]); body = body[:len(body)-1] {
		t.repair(body[len(body)-1].line, "skipped a note below the table")
	}
	for i, r := range body {
		t.add(r, i == len(body)-1)
	}
	t.Errors = append(t.Errors, t.disagreements()...)
	if len(t.Rows) == 0 && len(t.Errors) == 0 {
		t.refuse(h.line, "there are no payments below the header")
	}
	byLine := func(a, b Note) int { return cmp.Compare(a.Line, b.Line) }
	slices.SortStableFunc(t.Errors, byLine)
	slices.SortStableFunc(t.Repairs, byLine)
	t.Twins = twins(t.Rows)
	return t.File, nil
}

func (t *table) add(r record, last bool) {
	if fault := cmp.Or(r.fault, t.misalignment(r)); fault != "" {
		t.refuse(r.line, fault)
		t.unknown = true
		return
	}
	if t.repeatedBy(r) || t.addTotal(r, last) {
		return
	}
	row, faults, repairs := readRow(t.header, r)
	t.count(row.Amount)
	if first, seen := t.lineOfID[row.ExternalID]; seen {
		faults = append(faults, fmt.Sprintf("%s: line %d has the same id", fieldID, first))
	} else if row.ExternalID != "" {
		t.lineOfID[row.ExternalID] = r.line
	}
	for _, fault := range faults {
		t.refuse(r.line, fault)
	}
	if len(faults) > 0 {
		return
	}
	if r.hidden {
		repairs = append(repairs, "the row is hidden or filtered out in the sheet, and is paid like the others")
	}
	for _, repair := range repairs {
		t.repair(r.line, repair)
	}
	t.Rows = append(t.Rows, row)
	t.Total += row.Amount // MaxRows times pix.MaxAmount fits.
}

// misalignment explains cells that cannot be under the titles meant for them.
func (h header) misalignment(r record) string {
	if h.splitsAmount(r) {
		return "a comma seems to split the amount into two cells: put the amount in quotes, or separate the columns with ;"
	}
	for column := h.width; column < len(r.cells); column++ {
		if r.cells[column] != "" {
			return fmt.Sprintf("column %d has a value but no title: name the column, or check for a stray separator", column+1)
		}
	}
	return ""
}

// splitsAmount spots 10,50 left unquoted between commas, which would pay 10.
func (h header) splitsAmount(r record) bool {
	next := h.columns[fieldAmount] + 1
	if !h.commaSeparated || next >= len(r.cells) {
		return false
	}
	unexpected := len(r.cells) > h.width || h.cells[next] == "" || next == h.columns[fieldDescription]
	return unexpected && wholeNumber.MatchString(r.cells[next-1]) && decimals.MatchString(r.cells[next])
}

func isFootnote(r record) bool {
	filled := filledCells(r)
	return r.fault == "" && len(filled) == 1 && sentence.MatchString(filled[0]) &&
		!keyDigits.MatchString(filled[0]) && !looksLikeKey(filled[0]) && !totalWithAmount.MatchString(filled[0])
}

func filledCells(r record) []string {
	return slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return cell == "" })
}

func twins(rows []Row) [][]int {
	lines := make(map[payout][]int, len(rows))
	for _, row := range rows {
		lines[payoutOf(row)] = append(lines[payoutOf(row)], row.Line)
	}
	groups := [][]int{}
	for _, row := range rows {
		if group := lines[payoutOf(row)]; len(group) > 1 && group[0] == row.Line {
			groups = append(groups, group)
		}
	}
	return groups
}
