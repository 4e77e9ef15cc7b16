package cli

import "testing"

func TestAnEmptyLastCellKeepsTheColumnsInLine(t *testing.T) {
	got := aligned([]string{cellsOf("STEP", "DETAIL"), cellsOf("sent", ""), cellsOf("unclear", "EOF"), cellsOf("paid", "")})
	if want := "STEP     DETAIL\nsent\nunclear  EOF\npaid\n"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
