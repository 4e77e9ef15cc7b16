package payoutfile

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/pixonce/pixonce/payment"
)

// No list of titles can be complete. So a filled column that is not read stops the payment, until a person
// maps it or ignores it by name.

// columnUse is what the payments hold in one column.
type columnUse struct {
	filled bool
	// statusLine is the first line on which it says something like "paid" or "cancelled".
	statusLine int
}

func (t *table) noteColumnUse(r record) {
	for column, cell := range r.cells[:min(len(r.cells), t.width)] {
		use := &t.uses[column]
		use.filled = use.filled || cell != ""
		if use.statusLine == 0 && t.harmless[column] && paymentStatus.MatchString(cell) {
			use.statusLine = r.line
		}
	}
}

// describeColumns gives every column up to the last title, under a name that a person can give back.
func (h header) describeColumns() []payment.BatchColumn {
	repeats := map[string]int{}
	for _, title := range h.cells {
		repeats[columnName(title)]++
	}
	columns := make([]payment.BatchColumn, h.width)
	for column := range columns {
		title := strings.Join(strings.Fields(h.cells[column]), " ")
		if title == "" || len(h.cells[column]) > longestTitle || repeats[columnName(title)] > 1 || strings.HasPrefix(title, markPrefix) {
			title = placeName(column)
		}
		columns[column] = payment.BatchColumn{
			Title: strings.Clone(title), ReadAs: string(h.fieldAt(column)), Hidden: h.hiddenColumns[column],
		}
	}
	return columns
}

// settleColumns lists the columns, and asks about each that needs a person.
func (t *table) settleColumns() {
	for column, described := range t.describeColumns() {
		described.Empty = !t.uses[column].filled
		if described.Empty && t.cells[column] == "" {
			continue
		}
		if question := t.questionAbout(column, described); question != "" {
			described.Undecided = true
			t.ask(t.line, question)
		}
		if described.ReadAs == "" && !described.Empty {
			t.IgnoredColumns = append(t.IgnoredColumns, described.Title)
		}
		t.Columns = append(t.Columns, described)
	}
	for _, misfit := range t.misfits {
		t.ask(t.line, misfit)
	}
}

// questionAbout gives "" for a column that needs no person.
func (t *table) questionAbout(column int, described payment.BatchColumn) string {
	title, name := t.cells[column], strconv.Quote(described.Title)
	titled := fieldOfTitle(title)
	switch {
	case described.Empty, t.chosen.mapped[field(described.ReadAs)] != "", t.chosen.ignores(title, column):
		return ""
	case described.Hidden:
		return fmt.Sprintf("column %s is hidden in the sheet: say what it holds, or ignore it", name)
	case described.ReadAs != "":
		return ""
	case t.has(titled):
		return fmt.Sprintf("column %s is not read, since column %s gives %s: ignore the one that does not count",
			name, strconv.Quote(t.describeColumns()[t.columns[titled]].Title), titled)
	case t.uses[column].statusLine != 0:
		return fmt.Sprintf("column %s is not read, but line %d has a payment's status in it: remove the rows that are not owed, or ignore it",
			name, t.uses[column].statusLine)
	case t.harmless[column]:
		return ""
	case damagedAccents.MatchString(title):
		return fmt.Sprintf("column %s is not read, and its accents are damaged, as in a CSV from Excel for Mac: "+
			"save the file as CSV UTF-8 or as xlsx", name)
	}
	return fmt.Sprintf("column %s is not read, and may bear on the payments: say what it holds, or ignore it", name)
}

// settleHiddenRows asks about the rows that the sheet hides, unless a person has chosen for them.
func (t *table) settleHiddenRows() {
	if t.HiddenRowCount > 0 && t.chosen.hiddenRows == "" {
		t.ask(t.HiddenRows[0], fmt.Sprintf("the sheet hides or filters out rows, from this one on (%d in all): choose to skip them or to pay them",
			t.HiddenRowCount))
	}
}
