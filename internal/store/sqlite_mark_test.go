package store

import (
	"slices"
	"testing"

	"github.com/pixonce/pixonce/internal/core"
)

func TestATornMarkNamesNoOtherCommit(t *testing.T) {
	earlier := core.Mark{Commits: 199, At: 1799999, HistoryFrom: 1000}
	later := core.Mark{Commits: 200, At: 1800000, HistoryFrom: 1000, Guarded: true}
	first, second := markText(earlier), markText(later)
	same(t, "the earlier mark", parseMark(first), earlier)
	same(t, "the later mark", parseMark(second), later)
	same(t, "their widths", len(first), len(second))
	for cut := range first {
		for _, torn := range [][]byte{slices.Concat(first[:cut], second[cut:]), slices.Concat(second[:cut], first[cut:]), second[:cut]} {
			if got := parseMark(torn); got != earlier && got != later && got != (core.Mark{}) {
				t.Errorf("%q was read as %+v", torn, got)
			}
		}
	}
}
