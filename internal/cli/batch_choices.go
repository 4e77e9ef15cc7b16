package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
)

// choiceFlags adds the flags that answer a preview's questions. They are arrays, since a title may hold a comma.
func choiceFlags(flags *pflag.FlagSet, choices *payment.BatchChoices) {
	flags.StringArrayVar(&choices.Columns, "column", nil,
		"read a column as a field, given as `FIELD=TITLE`; the fields are "+strings.Join(payoutfile.Fields(), ", "))
	flags.StringArrayVar(&choices.IgnoreColumns, "ignore-column", nil,
		"confirm that the column with this `TITLE` does not bear on the payments")
	flags.StringVar(&choices.Sheet, "sheet", "", "the `NAME` of the sheet to read, in a workbook with several")
	flags.StringVar((*string)(&choices.HiddenRows), "hidden-rows", "",
		"what to do with the rows that the sheet hides or filters out: `skip|pay`")
}

// describeLayout names the sheet, and each column with what it is read as.
func describeLayout(layout payment.BatchLayout) (text string) {
	if layout.Sheet != "" {
		text = "Sheet: " + inert(layout.Sheet) + "\n"
	}
	if len(layout.OtherSheets) > 0 {
		text += "Other filled sheets, which are not read: " + inert(strings.Join(layout.OtherSheets, ", ")) + "\n"
	}
	if layout.HiddenRowCount > 0 {
		text += "Hidden rows: " + describeLines(layout.HiddenRows, layout.HiddenRowCount) + "\n"
	}
	if len(layout.Columns) == 0 {
		return text
	}
	lines := []string{"COLUMN\tREAD AS"}
	for _, column := range layout.Columns {
		use := column.ReadAs
		if use == "" {
			use = "not read"
		}
		if column.Hidden {
			use += ", hidden"
		}
		if column.Empty {
			use += ", empty"
		}
		lines = append(lines, cellsOf(column.Title, use))
	}
	return text + aligned(lines) + "\n"
}

func describeLines(lines []int, count int) string {
	shown := strings.ReplaceAll(strings.Trim(fmt.Sprint(lines[:min(len(lines), shownNotes)]), "[]"), " ", ", ")
	switch {
	case count == 1:
		return "line " + shown
	case count > shownNotes:
		return fmt.Sprintf("lines %s and %d more", shown, count-shownNotes)
	}
	return "lines " + shown
}

// describeAnswers says which flags answer the questions among a preview's errors.
func describeAnswers(p payment.BatchPreview, given payment.BatchChoices) (text string) {
	undecided := slices.ContainsFunc(p.Columns, func(column payment.BatchColumn) bool { return column.Undecided })
	complete := isRead(p.Columns, "pixKey") && isRead(p.Columns, "amount")
	if undecided || len(p.Columns) > 0 && !complete {
		text += "Say what a column holds with --column FIELD=TITLE, or pass over it with --ignore-column TITLE.\n" +
			"The fields are " + strings.Join(payoutfile.Fields(), ", ") + ".\n"
	}
	if p.Sheet != "" && given.Sheet == "" && len(p.OtherSheets) > 0 {
		text += "Choose the sheet with --sheet NAME.\n"
	}
	if p.HiddenRowCount > 0 && given.HiddenRows == "" {
		text += "Choose with --hidden-rows skip or --hidden-rows pay.\n"
	}
	return text
}

func isRead(columns []payment.BatchColumn, field string) bool {
	return slices.ContainsFunc(columns, func(column payment.BatchColumn) bool { return column.ReadAs == field })
}
