package payoutfile_test

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pixonce/pixonce/internal/payoutfile"
)

func TestSafeCell(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+5511987654321": "'+5511987654321", "@business": "'@business", "-1+1": "'-1+1", " =A1": "' =A1",
		"a,=A1": "a,'=A1", "-10,50": "-10,50", "ana@example.com": "ana@example.com", "p-1": "p-1", "": "",
	} {
		if got := payoutfile.SafeCell(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestNoSeparatorRevealsAFormula(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var out bytes.Buffer
		w := payoutfile.NewWriter(&out)
		cells := rapid.SliceOf(rapid.StringMatching(`[-=+@;,"\t\r\n a1]{0,8}`)).Draw(t, "cells")
		if err := errors.Join(w.Write(cells...), w.Flush()); err != nil {
			t.Fatal(err)
		}
		for piece := range strings.FieldsFuncSeq(out.String(), func(r rune) bool { return strings.ContainsRune(";,\t\r\n\uFEFF", r) }) {
			piece = strings.TrimLeft(piece, `" `)
			if _, err := strconv.Atoi(piece); strings.IndexAny(piece, "=+-@") == 0 && (err != nil || piece[0] != '-') {
				t.Fatalf("%q holds the cell %q", out.String(), piece)
			}
		}
	})
}

func TestAnExportReadsBack(t *testing.T) {
	var out bytes.Buffer
	w := payoutfile.NewWriter(&out)
	must(t, errors.Join(w.Write("pixKey", "amount", "description"),
		w.Write("+5511987654321", payoutfile.AmountCell(123456), "=a;b"), w.Flush()))
	if row := read(t, out.Bytes()).Rows[0]; row.PixKey != "+5511987654321" || row.Amount != 123456 || row.Description != "=a;b" {
		t.Errorf("got %+v", row)
	}
}
