package payoutfile_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"

	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
)

// TestMain fixes the property tests' seed; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// If this fails, batches stored by an earlier version would be paid again. Do not update it.
func TestIdentityNeverChanges(t *testing.T) {
	file := read(t, head+ana)
	got := fmt.Sprintf("%s %s %x", withIDs(file, "maio")[0].ExternalID, file.Digest(), file.Fingerprint())
	if want := "5151a5b4-b8f9-4f86-950f-148b5d0fe6fa 391ffcabb408056d53f9268b8647e4ee30954624edc4eaaaeee0fef45bc8a9ff 704dbdce"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func withIDs(file payoutfile.File, batch string) []payoutfile.Row {
	file.Rows = slices.Clone(file.Rows)
	file.GiveIDs(batch)
	return file.Rows
}

func byID(file payoutfile.File, batch string) map[string]payoutfile.Row {
	rows := map[string]payoutfile.Row{}
	for _, row := range withIDs(file, batch) {
		row.Line = 0
		rows[row.ExternalID] = row
	}
	return rows
}

func TestIdentityIgnoresOrderAndKeepsTwinsApart(t *testing.T) {
	line := rapid.StringMatching(`[ab]@example\.com;[12];(Frete)?\n`)
	rapid.Check(t, func(r *rapid.T) {
		lines := rapid.SliceOfN(line, 1, 20).Draw(r, "lines")
		file := read(t, head+strings.Join(lines, ""))
		sorted := read(t, head+strings.Join(rapid.Permutation(lines).Draw(r, "sorted"), ""))
		ids := byID(file, "maio")
		if len(ids) != len(lines) || !maps.Equal(ids, byID(sorted, "maio")) || file.Digest() != sorted.Digest() {
			r.Fatalf("got %v and %v", ids, byID(sorted, "maio"))
		}
		for id := range byID(file, "junho") {
			if _, shared := ids[id]; shared {
				r.Fatalf("two batches share %s", id)
			}
		}
	})
}

func TestDigestSeesEveryChange(t *testing.T) {
	const row = "a@example.com;;1;;;;\n"
	seen := map[string]bool{}
	for _, rows := range []string{
		row, row + row, row + row + row, "b@example.com;;1", "a@example.com;;2", "a@example.com;;1;12345678909",
		"a@example.com;;1;;x", "a@example.com;;1;;;x", "a@example.com;;1;;;;x",
	} {
		digest := read(t, everyTitle+rows).Digest()
		if seen[digest] {
			t.Errorf("%q has the digest of another file", rows)
		}
		seen[digest] = true
	}
}

func TestOwnIDsAreKept(t *testing.T) {
	file := read(t, "ID;"+head+"p-1;"+ana+";"+bia)
	if rows := withIDs(file, "maio"); rows[0].ExternalID != "p-1" || len(rows[1].ExternalID) != 36 || file.Rows[1].ExternalID != "" {
		t.Errorf("got %+v from %+v", rows, file.Rows)
	}
}

func TestFingerprintsCountSharedRows(t *testing.T) {
	const caio = "caio@example.com;10\n"
	paid := read(t, clean).Fingerprint()
	for rows, want := range map[string]int{
		bia + "ana@example.com;1234,56;Outra": 2, bia: 1, caio + bia + ana: 2, bia + caio: 1, bia + bia: 1, caio: 0, "": 0,
	} {
		other := read(t, head+rows).Fingerprint()
		if got := paid.Shared(other); got != want || other.Shared(paid) != want {
			t.Errorf("%q gives %v, want %v", rows, got, want)
		}
	}
}

// These ids are what the first release gave this file, of which it read only three columns. Do not update them.
func TestNoTitleOrChoiceChangesADerivedID(t *testing.T) {
	const text = "Chave Pix;Valor;Descrição;Carteira do vendedor;ID integração;Líquido\n" +
		"ana@example.com;10,00;Frete;loja-1;;8,50\nana@example.com;10,00;Frete;loja-2;p-2;8,00\n"
	const first, second = "a8d0fa1c-f144-41a6-92ce-3f0cb034805f", "0ab2cf67-86ea-4ad3-9fd2-2657c9476594"
	for _, chosen := range []choices{
		{IgnoreColumns: []string{"Líquido"}},
		{IgnoreColumns: []string{"Líquido", "Descrição", "Carteira do vendedor"}},
		{IgnoreColumns: []string{"Valor"}, Columns: []string{"amount=Líquido"}},
	} {
		file := readAs(t, text, chosen)
		originalIDs := file.GiveIDs("maio")
		if file.Rows[0].ExternalID != first || file.Rows[1].ExternalID != "p-2" || !maps.Equal(originalIDs, map[int]string{3: second}) {
			t.Errorf("%+v gives %+v and %v", chosen, file.Rows, originalIDs)
		}
	}
}

func TestASkippedRowKeepsItsPlaceAmongItsTwins(t *testing.T) {
	book := workbook(t, func(book *excelize.File) error {
		fill(t, book, firstSheet, 4, cleanCells[1])
		return book.SetRowVisible(firstSheet, 2, false)
	})
	all := withIDs(readAs(t, book, choices{HiddenRows: payment.PayHiddenRows}), "maio")
	if shown := withIDs(readAs(t, book, choices{HiddenRows: payment.SkipHiddenRows}), "maio"); !slices.Equal(shown, all[1:]) {
		t.Errorf("got %+v of %+v", shown, all)
	}
}
