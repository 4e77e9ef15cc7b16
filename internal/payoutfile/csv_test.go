package payoutfile_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

const (
	head  = "Chave Pix;Valor;Descrição\n"
	ana   = "ana@example.com;1.234,56;Comissão\n"
	bia   = "123.456.789-09;10;\n"
	clean = head + ana + bia
)

var cleanRows = []payoutfile.Row{
	{PixKey: "ana@example.com", PixKeyType: pix.KeyEmail, Amount: 123456, Description: "Comissão"},
	{PixKey: "12345678909", PixKeyType: pix.KeyCPF, Amount: 1000},
}

func read[T string | []byte](t testing.TB, data T) payoutfile.File {
	t.Helper()
	return readAs(t, data, choices{})
}

type choices = payment.BatchChoices

func readAs[T string | []byte](t testing.TB, data T, chosen choices) payoutfile.File {
	t.Helper()
	file, err := payoutfile.Read([]byte(data), chosen)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func wantClean(t *testing.T, file payoutfile.File, lines ...int) {
	t.Helper()
	want := slices.Clone(cleanRows)
	want[0].Line, want[1].Line = lines[0], lines[1]
	if !reflect.DeepEqual(file.Rows, want) || len(file.Errors) > 0 || file.Total != 124456 {
		t.Errorf("got %+v, want the rows %+v", file, want)
	}
}

func wantNote(t *testing.T, notes []payoutfile.Note, line int, phrase string) {
	t.Helper()
	if !slices.ContainsFunc(notes, func(n payoutfile.Note) bool { return n.Line == line && strings.Contains(n.Message, phrase) }) {
		t.Errorf("got %+v, want %q on line %d", notes, phrase, line)
	}
}

func wantRefused(t *testing.T, data []byte, code payment.Code, phrase string) {
	t.Helper()
	if _, err := payoutfile.Read(data, choices{}); payment.CodeOf(err) != code || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %s about %q", err, code, phrase)
	}
}

func encoded(to encoding.Encoding, text string) string {
	out, err := to.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return out
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	for name, c := range map[string]struct {
		text          string
		first, second int
	}{
		"clean":           {clean, 2, 3},
		"commas":          {"amount,description,pixKey\n\"1,234.56\",Comissão,ana@example.com\n10, \"\", 123456789-09", 2, 3},
		"pipes":           {strings.ReplaceAll(clean, ";", " | "), 2, 3},
		"sep line":        {"sep=~\r\n" + strings.ReplaceAll(clean, ";", "~"), 3, 4},
		"BOM and CRLF":    {"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), 2, 3},
		"CR":              {strings.ReplaceAll(clean, "\n", "\r"), 2, 3},
		"Windows-1252":    {encoded(charmap.Windows1252, head+"ana@example.com;R$\u00a01.234,56;Comissão\n"+bia), 2, 3},
		"UTF-16 and tabs": {encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), strings.ReplaceAll(clean, ";", "\t")), 2, 3},
		"loose accents":   {strings.ReplaceAll(clean, "ã", "a\u0303"), 2, 3},
		"other titles":    {" CHAVE_PIX* ;valor (R$);DESCRICAO (opcional)\n" + ana + bia, 2, 3},
		"title, blanks":   {"Repasses, maio\nValor;1.244,56\n\n" + head + ";;\n" + ana + "\n" + bia + ";;;;\n", 6, 8},
		"header again":    {head + ana + head + bia, 2, 4},
		"two-line cell":   {head + "ana@example.com;1234,56;\"Comissão\n\"\n" + bia, 2, 4},
		"other columns":   {";Nome;" + head + ";TV 50\";" + ana + ";Total;" + bia, 2, 3},
		"text guards":     {head + ana + "=\"123.456.789-09\";'10\n", 2, 3},
		"total":           {clean + "TOTAL;R$ 1.244,56;\n", 2, 3},
		"total elsewhere": {clean + ";Total geral:;1244,56\n", 2, 3},
		"total in a cell": {clean + "Total: R$ 1.244,56\n", 2, 3},
		"total first":     {head + "Total (2 linhas);1244,56\n" + ana + bia, 3, 4},
		"subtotals":       {head + ana + "Subtotal Ana;1234,56\n" + bia + "Subtotal;10\nTotal;1244,56\n", 2, 4},
	} {
		t.Run(name, func(t *testing.T) {
			file := read(t, c.text)
			if wantClean(t, file, c.first, c.second); len(file.Repairs) > 0 {
				t.Errorf("repaired %+v", file.Repairs)
			}
		})
	}
}

func TestSkippedRowsAreShown(t *testing.T) {
	for row, phrase := range map[string]string{";1244,56": "total of the rows above", "Gerado em 04/01/2027": "note", "Total;": "no amount"} {
		file := read(t, clean+row)
		wantClean(t, file, 2, 3)
		wantNote(t, file.Repairs, 4, phrase)
	}
}

func TestLayoutsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		text   string
		line   int
		phrase string
	}{
		{"", 1, "empty"},
		{head, 1, "no payments"},
		{ana + bia, 1, "no header"},
		{"Maio\nChave Pix;Valor (centavos)\n" + bia, 2, `no column "Valor"`},
		{"Nome,amount\n", 1, `no column "Chave Pix"`},
		{"Chave Pix;Valor;amount\nana@example.com;1;2", 1, `"amount" is not read, since column "Valor" gives amount`},
		{bia + head + ana, 1, "above the header"},
		{clean + "Total;1244,57", 4, "add up to R$ 1.244,56"},
		{clean + "Total: R$ 1.244,57", 4, "add up to"},
		{head + ana + "Total;1234,56\n" + bia, 3, "add up to"},
		{clean + "Total;1.244", 4, "cannot be checked"},
		{clean + ";1244,57", 4, "key is empty"},
		{head + bia + ";10;Total Express", 3, "key is empty"},
		{clean + "caio@example.com", 4, "amount is empty"},
		{clean + "Caio Lima,12345678909,10", 4, "amount is empty"},
		{clean + "caio@example.com;5;a;b", 4, "column 4"},
		{"pixKey,amount\nana@example.com,10,50", 2, "split the amount"},
		{"pixKey,amount,description\nana@example.com,10,50", 2, "split the amount"},
		{"pixKey,amount,name\nana@example.com,1,234.50,", 2, "split the amount"},
		{"Chave Pix,Valor,Observação\nana@example.com,42,75", 2, "split the amount"},
		{"pixKey,amount,wallet,id\nana@example.com,R$ 1.250.000,50", 2, "split the amount"},
		{"Nome;" + head + "Ana;" + ana + "Rita Souza;;;", 3, "key is empty"},
		{"Nome;" + head + "Ana;" + ana + "Rita Souza;;;\nGerado em 04/01/2027", 3, "amount is empty"},
		{clean + "a@example.com;1;\"" + strings.Repeat("\n", 2<<20), 4, "longer than 1 MiB"},
		{head + "ana@example.com;1;\"open\n" + bia, 2, "quote"},
		{head + "ana@example.com;1;\"a\n123.456.789-09;10;b\"\n", 2, "another row"},
		{"ID;" + head + "a;" + ana + "a;" + bia, 3, "line 2 has the same id"},
		{"ID;" + head + evp + ";" + ana + strings.ToUpper(evp) + ";" + bia, 3, "line 2 has the same id"},
	} {
		t.Run(c.phrase, func(t *testing.T) { wantNote(t, read(t, c.text).Errors, c.line, c.phrase) })
	}
}

func TestCSVLimits(t *testing.T) {
	wantRefused(t, make([]byte, payoutfile.MaxBytes+1), payment.TooLarge, "32 MiB")
	wantRefused(t, []byte(head+strings.Repeat("x\n", payoutfile.MaxRows+1)), payment.TooLarge, "200000 rows")
	wantRefused(t, []byte(strings.Repeat(";", payoutfile.MaxColumns)), payment.TooLarge, "columns")
	wantRefused(t, []byte(strings.Repeat(strings.Repeat(";", 799)+"\n", 10_001)), payment.TooLarge, "cells")
	wantRefused(t, []byte("\x89PNG\x00"), payment.InvalidRequest, "binary")
	wantRefused(t, []byte("\xD0\xCF\x11\xE0"), payment.InvalidRequest, ".xls")
}

func TestJSON(t *testing.T) {
	got, err := json.Marshal(read(t, head+bia))
	want := `{"sheet":"","otherSheets":[],"columns":[{"title":"Chave Pix","readAs":"pixKey"},{"title":"Valor","readAs":"amount"},` +
		`{"title":"Descrição","readAs":"description","empty":true}],"ignoredColumns":[],"hiddenRows":[],"hiddenRowCount":0,` +
		`"rows":[{"line":2,"externalId":"","pixKey":"12345678909","pixKeyType":"cpf","amount":1000}],` +
		`"errors":[],"repairs":[],"twins":[],"total":1000,"wallets":[{"wallet":"@business","count":1,"total":1000}]}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestTwins(t *testing.T) {
	file := read(t, clean+"ANA@example.com;1234.56;Frete\nana@example.com;10\n"+bia+bia)
	if want := [][]int{{2, 4}, {3, 6, 7}}; !reflect.DeepEqual(file.Twins, want) {
		t.Errorf("got %v, want %v", file.Twins, want)
	}
}

// checkSound holds whatever was read to what a payable file promises.
func checkSound(t *testing.T, data []byte) {
	checkSoundAs(t, data, choices{})
	checkSoundAs(t, data, choices{Columns: []string{"wallet=#3"}, IgnoreColumns: []string{"ID"}, HiddenRows: payment.SkipHiddenRows})
}

func checkSoundAs(t *testing.T, data []byte, chosen choices) {
	file, err := payoutfile.Read(data, chosen)
	file.GiveIDs("maio")
	if err == nil && len(file.Rows)+len(file.Errors) == 0 || file.Rows == nil || file.Errors == nil {
		t.Fatalf("got %+v, %v", file, err)
	}
	var total pix.Amount
	line := 0
	for _, row := range file.Rows {
		key, err := pix.ParseKey(row.PixKey, row.PixKeyType)
		if err != nil || key.Value != row.PixKey || row.Amount <= 0 || row.Line <= line || row.ExternalID == "" {
			t.Fatalf("accepted %+v", row)
		}
		total, line = total+row.Amount, row.Line
	}
	if total != file.Total {
		t.Fatalf("the total is %d, of rows that add up to %d", file.Total, total)
	}
}

func FuzzCSV(f *testing.F) {
	f.Add([]byte("sep=;\n" + clean + "Total;1244,56"))
	f.Add([]byte("id,pixKey,pixKeyType,amount,taxId,wallet\na,1234567890,cpf/cnpj,\"1,5\",=\"191\",w\n"))
	f.Fuzz(checkSound)
}

const benchmarkRows = 100_000

func benchmarkRead(b *testing.B, data []byte) {
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		if file := read(b, data); len(file.Rows) != benchmarkRows {
			b.Fatalf("read %d rows", len(file.Rows))
		}
	}
}

func BenchmarkReadCSV(b *testing.B) {
	data := []byte("ID;Chave Pix;Tipo de chave;Valor;Descrição;CPF/CNPJ\n")
	for i := range benchmarkRows {
		data = fmt.Appendf(data, "p-%d;loja%[1]d@example.com;E-mail;%[1]d,99;Repasse %[1]d;123.456.789-09\n", i)
	}
	benchmarkRead(b, data)
}
