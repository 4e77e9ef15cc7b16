package reconcile

import (
	"io"
	"strconv"

	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/pix"
)

var csvHeader = []string{"provider", "date", "row", "cause", "direction", "amount", "count", "expected", "endToEndId", "externalId", "event", "case", "note"}

// WriteCSV writes reports as one table for a spreadsheet. Its third column says what each row is.
func WriteCSV(out io.Writer, reports []Report) error {
	rows := [][]string{csvHeader}
	for i := range reports {
		rows = append(rows, csvRows(&reports[i])...)
	}
	w := payoutfile.NewWriter(out)
	for _, row := range rows {
		if err := w.Write(row...); err != nil {
			return err
		}
	}
	return w.Flush()
}

func csvRows(r *Report) (rows [][]string) {
	add := func(row string, f Finding, count int64, note string) {
		rows = append(rows, []string{r.Provider, f.Date, row, string(f.Cause), string(f.Direction), amountCell(f.Amount, row == "total" || row == "balance"), strconv.FormatInt(count, 10),
			amountCell(f.Expected, false), string(f.EndToEndID), f.ExternalID, string(f.Event), f.CaseID, note})
	}
	list := func(row string, findings []Finding, count int) {
		for _, f := range findings {
			if f.WouldOpen {
				add(row, f, 1, "would open")
			} else {
				add(row, f, 1, "")
			}
		}
		if count > len(findings) {
			add(row, Finding{}, int64(count-len(findings)), "more, not listed")
		}
	}
	if r.DryRun {
		add("dry_run", Finding{}, 1, dryRunNotice)
	}
	for _, p := range r.Problems {
		add("incomplete", Finding{}, 1, p.Message)
	}
	for _, day := range r.Days {
		add("total", Finding{Date: day.Date, Direction: "in", Amount: day.In}, day.InCount, "")
		add("total", Finding{Date: day.Date, Direction: "out", Amount: day.Out}, day.OutCount, "")
	}
	list("repair", r.Repairs, r.RepairCount)
	list("difference", r.Differences, r.DifferenceCount)
	if r.Balance != nil {
		add("balance", Finding{Amount: r.Balance.Amount}, 1, "")
	}
	return rows
}

func amountCell(amount pix.Amount, evenZero bool) string {
	if amount == 0 && !evenZero {
		return ""
	}
	return payoutfile.AmountCell(amount)
}
