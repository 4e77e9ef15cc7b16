package payoutfile_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"
	"pgregory.net/rapid"

	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

func wantTotal(t *testing.T, file payoutfile.File, total pix.Amount) {
	t.Helper()
	if len(file.Errors) > 0 || file.Total != total {
		t.Errorf("got %s and %+v, want %s", file.Total, file.Errors, total)
	}
}

func TestAFilledColumnThatIsNotReadIsAskedAbout(t *testing.T) {
	for _, c := range []struct{ title, cell, name, phrase string }{
		{"Loja", "loja-3", "loja", "may bear on the payments"},
		{"Valor com desconto", "9,00", "valor com desconto", "may bear"},
		{"Valor (%)", "12", "Valor (%)", "may bear"},
		{"Situação", "CANCELADO", "Situacao", "may bear"},
		{"Pagar em (opcional)", "01/12/2030", "Pagar em", "may bear"},
		{"Observação", "já pago em maio", "Observação", "line 2 has a payment's status"},
		{"", "x", "#2", `column "#2"`},
		{strings.Repeat("x", 300), "x", "#2", `column "#2"`},
	} {
		text := "Chave Pix;" + c.title + ";Valor\nana@example.com;" + c.cell + ";10\n"
		asked := readAs(t, text, choices{IgnoreColumns: []string{"Another"}})
		if wantNote(t, asked.Errors, 1, c.phrase); !asked.Columns[1].Undecided || len(asked.IgnoredColumns) != 1 {
			t.Errorf("%s gives %+v", c.title, asked.BatchLayout)
		}
		wantTotal(t, readAs(t, text, choices{IgnoreColumns: []string{c.name}}), 1000)
	}
}

func TestHarmlessAndEmptyColumnsPassAndAreShown(t *testing.T) {
	file := read(t, "Nome;Chave Pix do favorecido;Valor;Agendamento;Comentário\nAna;ana@example.com;R$ 2.010,00;;Frete\nTotal;;2010,00;1\n")
	want := []payment.BatchColumn{
		{Title: "Nome"}, {Title: "Chave Pix do favorecido", ReadAs: "pixKey"}, {Title: "Valor", ReadAs: "amount"},
		{Title: "Agendamento", Empty: true}, {Title: "Comentário"},
	}
	wantTotal(t, file, 201000)
	if !slices.Equal(file.Columns, want) || !slices.Equal(file.IgnoredColumns, []string{"Nome", "Comentário"}) {
		t.Errorf("got %+v", file.BatchLayout)
	}
}

func TestAChosenColumnIsRead(t *testing.T) {
	const text = "Repasses\nDestino;Valor;Líquido;Loja;Loja\nana@example.com;10,00;8,50;Centro;loja-3\n"
	if file := read(t, text); len(file.Columns) != 5 || len(file.Rows) > 0 {
		t.Errorf("with no key column, got %+v", file)
	}
	chosen := choices{Columns: []string{"pixKey=destino", "amount=Liquido", "wallet=#5"}, IgnoreColumns: []string{"#4"}}
	wantNote(t, readAs(t, text, chosen).Errors, 2, `"Valor" is not read, since column "Líquido" gives amount`)
	chosen.IgnoreColumns = append(chosen.IgnoreColumns, "Valor")
	file := readAs(t, text, chosen)
	if wantTotal(t, file, 850); !slices.Equal(file.Wallets, []payment.WalletTally{{Wallet: "loja-3", Count: 1, Total: 850}}) {
		t.Errorf("got %+v", file.Wallets)
	}
}

func TestChoicesThatDoNotFitAreRefused(t *testing.T) {
	const text = "Chave Pix;Valor;Loja;Loja\nana@example.com;10;;\n"
	for phrase, chosen := range map[string]choices{
		`no column "Carteira"`: {Columns: []string{"wallet=Carteira"}},
		"by its place":         {Columns: []string{"wallet=Loja"}},
		"for two fields":       {Columns: []string{"wallet=#3", "taxId=#3"}},
		"has none":             {Sheet: "Maio"},
	} {
		wantNote(t, readAs(t, text, chosen).Errors, 1, phrase)
	}
	wantNote(t, readAs(t, ana+bia, choices{Columns: []string{"pixKey=#1", "amount=#2"}}).Errors, 1, "no header")
	for _, chosen := range []choices{
		{Columns: []string{"Loja"}}, {Columns: []string{"date=Loja"}}, {Columns: []string{"wallet=A", "wallet=B"}},
		{Columns: []string{"wallet=Loja"}, IgnoreColumns: []string{"loja"}}, {HiddenRows: "yes"},
	} {
		if _, err := payoutfile.Read([]byte(text), chosen); payment.CodeOf(err) != payment.InvalidRequest {
			t.Errorf("%+v gives %v", chosen, err)
		}
	}
}

func TestATitleInAnotherEncodingIsExplained(t *testing.T) {
	wantNote(t, read(t, encoded(charmap.Macintosh, clean)).Errors, 1, "Excel for Mac")
}

func TestOtherFilledSheetsAreAskedAbout(t *testing.T) {
	book := workbook(t, func(book *excelize.File) error {
		fill(t, book, "Modelo", 1, cleanCells[0])
		fill(t, book, "Junho", 9, []any{"Pix", "A receber"}, []any{"ana@example.com", 5})
		fill(t, book, "Antiga", 1, cleanCells[:2]...)
		return book.SetSheetVisible("Antiga", false)
	})
	asked := read(t, book)
	if wantNote(t, asked.Errors, 1, "choose the sheet"); asked.Sheet != firstSheet || !slices.Equal(asked.OtherSheets, []string{"Junho", "Antiga"}) {
		t.Errorf("got %+v", asked.BatchLayout)
	}
	wantClean(t, readAs(t, book, choices{Sheet: "sheet1"}), 2, 3)
	wantNote(t, readAs(t, book, choices{Sheet: "Julho"}).Errors, 1, "no filled sheet")
	wantNote(t, readAs(t, book, choices{Sheet: "Junho"}).Errors, 9, `no column "Valor"`)
	wantTotal(t, readAs(t, book, choices{Sheet: "Junho", Columns: []string{"amount=A receber"}}), 500)
}

func TestHiddenRowsAreAskedAbout(t *testing.T) {
	for _, total := range []float64{1234.56, 1244.56} { // as SUBTOTAL and as SUM give it
		book := workbook(t, func(book *excelize.File) error {
			fill(t, book, firstSheet, 4, []any{"Total", total})
			return book.SetRowVisible(firstSheet, 3, false)
		})
		wantNote(t, read(t, book).Errors, 3, "skip them or to pay them")
		skipped := readAs(t, book, choices{HiddenRows: payment.SkipHiddenRows})
		wantTotal(t, skipped, 123456)
		wantNote(t, skipped.Repairs, 3, "skipped")
	}
	flattened := workbook(t, func(book *excelize.File) error { return book.SetRowHeight(firstSheet, 3, 0.5) })
	wantNote(t, read(t, flattened).Errors, 3, "hides")
	wantClean(t, readAs(t, flattened, choices{HiddenRows: payment.PayHiddenRows}), 2, 3)
}

func TestAHiddenColumnIsAskedAboutThoughItsTitleIsKnown(t *testing.T) {
	for _, hide := range []func(*excelize.File) error{
		func(book *excelize.File) error { return book.SetColVisible(firstSheet, "B", false) },
		func(book *excelize.File) error { return book.SetColWidth(firstSheet, "B", "B", 0.1) },
	} {
		book := workbook(t, hide)
		wantNote(t, read(t, book).Errors, 1, `"Valor" is hidden`)
		wantClean(t, readAs(t, book, choices{Columns: []string{"amount=Valor"}}), 2, 3)
	}
}

// testColumn is a column of two payments. Its field is "" if it gives none.
type testColumn struct {
	field, title string
	cells        [2]string
	hidden       bool
}

// drawColumns retitles, adds to, hides and reorders the columns of one table.
func drawColumns(r *rapid.T) []testColumn {
	title := func(titles ...string) string { return rapid.SampledFrom(titles).Draw(r, "title") }
	columns := []testColumn{
		{"pixKey", title("Chave Pix", "PIX_KEY", "Chave Pix do Recebedor", "Destino"), [2]string{"ana@example.com", "bia@example.com"}, false},
		{"amount", title("Valor", "amount", "Valor do repasse", "Líquido"), [2]string{"8.50", "17.00"}, false},
		{"wallet", title("Carteira", "Carteira do vendedor", "Loja", "Vendedor", "Origem"), [2]string{"loja-1", ""}, false},
		{"externalId", title("ID", "ID integração", "Código", "Referência"), [2]string{"p-1", "p-2"}, false},
		{"description", title("Descrição", "Descrição Pix", "Histórico"), [2]string{"Frete", ""}, false},
	}
	extra := rapid.SampledFrom([]string{"Nome", "Obs", "Status", "Valor bruto", "Valor %", "Data", "Valor a pagar", "Wallet", "Taxa"})
	for _, added := range rapid.SliceOfNDistinct(extra, 0, 2, rapid.ID).Draw(r, "added") {
		columns = append(columns, testColumn{title: added, cells: [2]string{"30.00", "40.00"}})
	}
	for i := range columns {
		columns[i].hidden = rapid.IntRange(0, 9).Draw(r, "hidden") == 9
	}
	return rapid.Permutation(columns).Draw(r, "order")
}

func saveColumns(t *testing.T, columns []testColumn) (asCSV string, asWorkbook []byte) {
	var rows [3][]string
	for _, c := range columns {
		rows[0], rows[1], rows[2] = append(rows[0], c.title), append(rows[1], c.cells[0]), append(rows[2], c.cells[1])
	}
	return strings.Join([]string{strings.Join(rows[0], ";"), strings.Join(rows[1], ";"), strings.Join(rows[2], ";")}, "\n"),
		workbook(t, func(book *excelize.File) (err error) {
			for i := range rows {
				err = errors.Join(err, book.SetSheetRow(firstSheet, fmt.Sprint("A", i+1), &rows[i]))
			}
			for i, c := range columns {
				err = errors.Join(err, book.SetColVisible(firstSheet, string(rune('A'+i)), !c.hidden))
			}
			return err
		})
}

func TestAnyLayoutGivesTheSamePaymentsOrAQuestion(t *testing.T) {
	want := read(t, "pixKey;amount;wallet;externalId;description\nana@example.com;8.50;loja-1;p-1;Frete\nbia@example.com;17.00;;p-2;").Rows
	paidUnasked := 0
	rapid.Check(t, func(r *rapid.T) {
		columns := drawColumns(r)
		var answers choices
		for _, c := range columns {
			if c.field == "" {
				answers.IgnoreColumns = append(answers.IgnoreColumns, c.title)
			} else {
				answers.Columns = append(answers.Columns, c.field+"="+c.title)
			}
		}
		asCSV, asWorkbook := saveColumns(t, columns)
		for format, data := range map[string][]byte{"CSV": []byte(asCSV), "xlsx": asWorkbook} {
			hides := format == "xlsx" && slices.ContainsFunc(columns, func(c testColumn) bool { return c.hidden })
			if file := read(t, data); len(file.Errors) == 0 {
				if paidUnasked++; hides || !reflect.DeepEqual(file.Rows, want) {
					r.Fatalf("%s pays %+v unasked", format, file.Rows)
				}
			}
			if file := readAs(t, data, answers); len(file.Errors) > 0 || !reflect.DeepEqual(file.Rows, want) {
				r.Fatalf("answered, %s gives %+v", format, file)
			}
		}
	})
	if paidUnasked == 0 {
		t.Error("every layout was asked about")
	}
}
