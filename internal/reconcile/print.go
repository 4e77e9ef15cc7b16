package reconcile

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// printedRepairs keeps a long list of repairs from pushing the differences off a terminal.
const printedRepairs = 20

const dryRunNotice = "Nothing was booked, and no case was opened. This is what a real run would do."

// Text gives the report as people read it.
func (r *Report) Text() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	repaired := "Repaired"
	if r.DryRun {
		repaired = "Would repair"
		fmt.Fprintln(w, "DRY RUN.", dryRunNotice)
	}
	fmt.Fprintf(w, "Provider %s, %s to %s (Brasília): %d rows listed, %d keys looked up\n\n", r.Provider, moment(r.From), moment(r.To), r.Listed, r.LookedUp)
	fmt.Fprintf(w, "DAY\tMONEY IN\tMONEY OUT\t%s\tDIFFERENCES\n", strings.ToUpper(repaired))
	for _, day := range r.Days {
		fmt.Fprintf(w, "%s\t%s (%d)\t%s (%d)\t%d\t%d\n", day.Date, day.In, day.InCount, day.Out, day.OutCount, day.Repairs, day.Differences)
	}
	writeFindings(w, repaired, "EVENT", r.Repairs[:min(len(r.Repairs), printedRepairs)], r.RepairCount)
	writeFindings(w, "Differences", "CASE", r.Differences, r.DifferenceCount)

	fmt.Fprintln(w)
	switch b := r.Balance; {
	case b == nil:
		fmt.Fprintln(w, "The balance was not compared.")
	case b.Baseline && r.DryRun:
		fmt.Fprintf(w, "The balance is %s. Drift will be counted from the first real run.\n", b.Amount)
	case b.Baseline:
		fmt.Fprintf(w, "The balance is %s. Drift is counted from this first reading.\n", b.Amount)
	case b.Drift == 0 && b.Allowance > 0:
		fmt.Fprintf(w, "The balance is %s, and shows no drift.\n", b.Amount)
	case b.Drift == 0:
		fmt.Fprintf(w, "The balance is %s, with no drift.\n", b.Amount)
	default:
		fmt.Fprintf(w, "The balance is %s, with a drift of %s.\n", b.Amount, b.Drift)
	}
	if b := r.Balance; b != nil && b.Allowance > 0 {
		fmt.Fprintf(w, "Payments in transit could hide a drift of up to %s.\n", b.Allowance)
	}
	if r.Suspense != nil {
		fmt.Fprintf(w, "Money in @suspense has no wallet: %s net. `pixonce wallet @suspense` lists it.\n", r.Suspense)
	}
	for _, p := range r.Problems {
		fmt.Fprintf(w, "INCOMPLETE: %s.\n", p.Message)
		if p.Detail != "" {
			fmt.Fprintf(w, "  %q\n", p.Detail) // quoted, as it is the provider's text
		}
	}
	switch {
	case r.DryRun:
		fmt.Fprintf(w, "This was a dry run. Differences that would be open: %d.\n", r.DifferenceCount)
	case r.Clean():
		fmt.Fprintln(w, "Complete, and no difference is open.")
	case r.DifferenceCount > 0:
		fmt.Fprintf(w, "Open differences: %d. Each shows again until its case is resolved.\n", r.DifferenceCount)
	}
	_ = w.Flush() // a Builder takes every write
	return text.String()
}

func writeFindings(w io.Writer, title, lastColumn string, findings []Finding, count int) {
	if count == 0 {
		return
	}
	fmt.Fprintf(w, "\n%s\nDAY\tCAUSE\tAMOUNT\tEND TO END ID\tOPERATION\t%s\n", title, lastColumn)
	for _, f := range findings {
		amount := strings.TrimSpace(f.Amount.String() + " " + string(f.Direction))
		if f.Expected != 0 {
			amount += ", not " + f.Expected.String()
		}
		outcome := cmp.Or(f.CaseID, string(f.Event))
		if f.WouldOpen {
			outcome = "would open " + string(f.CaseType)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", f.Date, causeWords[f.Cause], amount, cmp.Or(f.EndToEndID, "-"), cmp.Or(f.ExternalID, "-"), outcome)
	}
	if count > len(findings) {
		fmt.Fprintf(w, "and %d more\n", count-len(findings))
	}
}
