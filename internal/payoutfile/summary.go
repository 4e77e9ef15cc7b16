package payoutfile

import (
	"cmp"
	"slices"

	"github.com/pixonce/pixonce/payment"
)

// summarise fills in what follows from the rows.
func (f *File) summarise() {
	f.Total = 0
	for i := range f.Rows {
		f.Total += f.Rows[i].Amount // MaxRows times pix.MaxAmount fits.
	}
	f.Twins, f.Wallets = twins(f.Rows), wallets(f.Rows)
}

func twins(rows []Row) [][]int {
	firstRow := make(map[payout]int, len(rows))
	linesByFirstRow := map[int][]int{}
	for i, row := range rows {
		first, seen := firstRow[payoutOf(row)]
		switch {
		case !seen:
			firstRow[payoutOf(row)] = i
		case linesByFirstRow[first] == nil:
			linesByFirstRow[first] = []int{rows[first].Line, row.Line}
		default:
			linesByFirstRow[first] = append(linesByFirstRow[first], row.Line)
		}
	}
	groups := make([][]int, 0, len(linesByFirstRow))
	for _, lines := range linesByFirstRow {
		groups = append(groups, lines)
	}
	slices.SortFunc(groups, func(a, b []int) int { return a[0] - b[0] })
	return groups
}

// wallets puts the business first, so that no number of sellers can push it out of the list.
func wallets(rows []Row) []payment.WalletTally {
	tallies := []payment.WalletTally{{Wallet: payment.Business}}
	place := map[string]int{payment.Business: 0}
	for i := range rows {
		wallet := cmp.Or(rows[i].Wallet, payment.Business)
		if _, listed := place[wallet]; !listed && len(tallies) < payment.MaxPreviewRows {
			place[wallet] = len(tallies)
			tallies = append(tallies, payment.WalletTally{Wallet: wallet})
		}
		if at, listed := place[wallet]; listed {
			tallies[at].Count++
			tallies[at].Total += rows[i].Amount
		}
	}
	return slices.DeleteFunc(tallies, func(tally payment.WalletTally) bool { return tally.Count == 0 })
}
