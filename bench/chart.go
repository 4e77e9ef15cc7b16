package main

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

var labels = map[string]string{
	"pixonce-sqlite": "pixonce, SQLite", "pixonce-postgres": "pixonce, PostgreSQL",
	"hand": "By hand, PostgreSQL", "river": "River", "dbos": "DBOS",
}

// chart draws completed withdrawals and credits as bars, on one scale.
func (r results) chart() []byte {
	const width, left, longest, row = 680, 160, 450, 26
	measurements := []string{"withdrawals", "credits"}
	top := 1.0
	for _, measurement := range measurements {
		top = slices.Max(append(slices.Collect(maps.Values(r[measurement])), top))
	}
	var bars bytes.Buffer
	y := 0
	for _, measurement := range measurements {
		rates := r[measurement]
		y += row + 8
		fmt.Fprintf(&bars, "<text x='12' y='%d' font-weight='600'>Completed %s a second</text>\n", y, measurement)
		for _, name := range slices.SortedFunc(maps.Keys(rates), func(a, b string) int { return cmp.Compare(rates[b], rates[a]) }) {
			colour, length := "#a3acb9", int(rates[name]/top*longest)
			if strings.HasPrefix(name, "pixonce") {
				colour = "#0e7c74"
			}
			y += row
			fmt.Fprintf(&bars, "<text x='12' y='%d'>%s</text><rect x='%d' y='%d' width='%d' height='18' fill='%s'/><text x='%d' y='%[1]d'>%.0[8]f</text>\n",
				y, labels[name], left, y-14, length, colour, left+length+6, rates[name])
		}
	}
	return fmt.Appendf(nil, "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='14' fill='#1a1f36'>\n"+
		"<rect width='100%%' height='100%%' fill='white'/>\n%s</svg>\n", width, y+row, bars.Bytes())
}
