package payoutfile_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
)

const (
	firstSheet = "Sheet1"
	namespace  = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	sheetPart  = "xl/worksheets/sheet1.xml"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fill(t testing.TB, book *excelize.File, sheet string, top int, rows ...[]any) {
	_, err := book.NewSheet(sheet)
	must(t, err)
	for i, row := range rows {
		must(t, book.SetSheetRow(sheet, fmt.Sprint("A", top+i), &row))
	}
}

var cleanCells = [][]any{{"Chave Pix", "Valor", "Descrição"}, {"ana@example.com", 1234.56, "Comissão"}, {"123.456.789-09", 10}}

// workbook saves the clean table after an edit.
func workbook(t testing.TB, edit func(*excelize.File) error) []byte {
	book := excelize.NewFile()
	fill(t, book, firstSheet, 1, cleanCells...)
	if edit != nil {
		must(t, edit(book))
	}
	saved, err := book.WriteToBuffer()
	must(t, err)
	return saved.Bytes()
}

// withPart replaces one part of a workbook, to get what excelize would not write.
func withPart(t testing.TB, book []byte, name, content string) []byte {
	source, err := zip.NewReader(bytes.NewReader(book), int64(len(book)))
	must(t, err)
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, part := range source.File {
		if part.Name != name {
			must(t, archive.Copy(part))
		}
	}
	part, err := archive.Create(name)
	must(t, err)
	_, err = io.WriteString(part, content)
	must(t, err)
	must(t, archive.Close())
	return out.Bytes()
}

func sheetOf(rows string) string {
	var titles string
	for _, title := range []string{"Chave Pix", "Valor", "Tipo de chave", "ID"} {
		titles += `<c t="inlineStr"><is><t>` + title + `</t></is></c>`
	}
	return `<worksheet><sheetData><row>` + titles + `</row>` + rows + `</sheetData></worksheet>`
}

func readSheet(t *testing.T, rows string) payoutfile.File {
	return read(t, withPart(t, workbook(t, nil), sheetPart, sheetOf(rows)))
}

func TestWorkbookGivesWhatItsCSVGives(t *testing.T) {
	file := read(t, workbook(t, nil))
	if wantClean(t, file, 2, 3); file.Digest() != read(t, clean).Digest() {
		t.Error("the digests differ")
	}
}

func TestTheSheetWithPaymentsIsFound(t *testing.T) {
	wantClean(t, read(t, workbook(t, func(book *excelize.File) error {
		fill(t, book, "Leia-me", 1, []any{"Preencha a próxima aba"})
		fill(t, book, "Modelo", 1, cleanCells[0])
		fill(t, book, "Maio", 9, cleanCells...)
		fill(t, book, "Junho", 1, cleanCells[0])
		book.SetActiveSheet(1)
		return book.SetSheetVisible(firstSheet, false)
	})), 10, 11)
	two := read(t, workbook(t, func(book *excelize.File) error {
		fill(t, book, "Junho", 1, cleanCells...)
		return nil
	}))
	wantNote(t, two.Errors, 1, `"Sheet1" and "Junho"`)
}

func TestStoredNumbers(t *testing.T) {
	const key, cnpj = `<row><c><v>1.1222333000181E13</v></c>`, `<c t="str"><v>CNPJ</v></c>`
	for _, amount := range []string{`<v>19.989999999999998</v>`, `<v>1.999E1</v>`, `<f>B9-B8</f><v>19.9900000000234</v>`} {
		file := readSheet(t, key+`<c>`+amount+`</c>`+cnpj+`<c t="str"><f>""</f><v></v></c></row>`)
		if len(file.Rows) != 1 || file.Total != 1999 || file.Rows[0].PixKey != "11222333000181" {
			t.Errorf("%s gives %+v", amount, file)
		}
	}
	for cells, phrase := range map[string]string{
		`<c><v>33.333333333</v></c>`:                        "more than two decimals",
		`<c><f>1+1</f><v/></c>`:                             "no saved result",
		`<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`:             "spreadsheet error",
		`<c t="b"><v>1</v></c>`:                             "not a plain decimal",
		`<c><v>1</v></c><c/><c><f>A1</f></c>`:               "externalId: the cell's formula",
		`<c><v>1</v></c><c/><c><v>1.2345678901E+17</v></c>`: "15 digits",
	} {
		wantNote(t, readSheet(t, key+cells+`</row>`).Errors, 2, phrase)
	}
}

func TestFormats(t *testing.T) {
	styled := func(style excelize.Style) payoutfile.File {
		return read(t, workbook(t, func(book *excelize.File) error {
			id, err := book.NewStyle(&style)
			must(t, err)
			return book.SetCellStyle(firstSheet, "B2", "B3", id)
		}))
	}
	wantClean(t, styled(excelize.Style{CustomNumFmt: new(`"R$ mm"\ #,##0;[Red]\-#,##0`)}), 2, 3)
	wantNote(t, styled(excelize.Style{NumFmt: 16}).Errors, 3, "for a date")
	wantNote(t, styled(excelize.Style{CustomNumFmt: new("d.m")}).Errors, 3, "for a date")
}

func TestWhatASheetHides(t *testing.T) {
	hidden := read(t, workbook(t, func(book *excelize.File) error { return book.SetRowVisible(firstSheet, 3, false) }))
	wantClean(t, hidden, 2, 3)
	wantNote(t, hidden.Repairs, 3, "hidden")
	merged := read(t, workbook(t, func(book *excelize.File) error { return book.MergeCell(firstSheet, "C2", "C3") }))
	wantNote(t, merged.Errors, 3, "merged")
}

func TestDamagedWorkbooksLoseNoRowQuietly(t *testing.T) {
	book, row := workbook(t, nil), `<row r="2"><c t="str"><v>ana@example.com</v></c><c><v>1</v></c></row>`
	for _, sheet := range []string{
		strings.TrimSuffix(sheetOf(row), "</sheetData></worksheet>"),
		sheetOf(row + `<row><c><v>a & b</v></c></row>`),
		sheetOf(row + row),
		sheetOf(row + `<row><c t="s"><v>99</v></c></row>`),
	} {
		wantRefused(t, withPart(t, book, sheetPart, sheet), payment.InvalidRequest, "damaged")
	}
	wantRefused(t, book[:len(book)/2], payment.InvalidRequest, "damaged")
}

func TestWorkbookLimits(t *testing.T) {
	var declared bytes.Buffer
	archive := zip.NewWriter(&declared)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: sheetPart, Method: zip.Deflate, UncompressedSize64: 1 << 40})
	must(t, err)
	must(t, archive.Close())
	wantRefused(t, declared.Bytes(), payment.TooLarge, "128 MiB")

	book := workbook(t, nil)
	for phrase, sheet := range map[string]string{
		"200 times": strings.Repeat(" ", 8<<20),
		"columns":   sheetOf(`<row><c r="XFD2"><v>1</v></c></row>`),
		"cells":     strings.Replace(sheetOf(`<row r="9999"/>`), "</sheetData>", `</sheetData><mergeCell ref="XFD1:XFD9999"/>`, 1),
	} {
		wantRefused(t, withPart(t, book, sheetPart, sheet), payment.TooLarge, phrase)
	}
	wantRefused(t, withPart(t, book, "xl/styles.xml", strings.Repeat("<", 500_001)), payment.TooLarge, "tags in styles.xml")
	long := "<sst><si><t>" + strings.Repeat("a", 200_000) + "</t></si></sst>"
	wantRefused(t, withPart(t, book, "xl/sharedStrings.xml", long), payment.TooLarge, "KiB")
}

func TestNoPartEscapesTheLimits(t *testing.T) {
	book := workbook(t, nil)
	// What does not compress keeps each of these under the limit on compression.
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	book = withPart(t, book, "xl/media/image1.png", string(noise))

	sheets := `<workbook ` + namespace + `><sheets>` + strings.Repeat("<sheet/>", 600_000) + `</sheets></workbook>`
	root := func(target string) string {
		return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"><Relationship Id="rId1" Target="` + target +
			`" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/></Relationships>`
	}
	for name, hostile := range map[string][]byte{
		"renamed workbook":    withPart(t, withPart(t, book, "xl/book.xml", sheets), "_rels/.rels", root("xl/book.xml")),
		"workbook as a list":  withPart(t, withPart(t, book, "calcChain.xml", sheets), "_rels/.rels", root("calcChain.xml")),
		"workbook as a sheet": withPart(t, withPart(t, book, sheetPart, sheets), `_rels\.rels`, root("/"+sheetPart)),
		"nameless workbook":   withPart(t, withPart(t, book, "", sheets), "_rels/.rels", "<Relationships/>"),
		"many sheets":         withPart(t, book, "xl/workbook.xml", sheets),
		"many attributes":     withPart(t, book, sheetPart, sheetOf(`<row `+strings.Repeat(`a="" `, 1_000_000)+`/>`)),
		"many runs in a cell": withPart(t, book, sheetPart, sheetOf(`<row><c t="inlineStr"><is>`+strings.Repeat("<r/>", 1_000_000)+`</is></c></row>`)),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := payoutfile.Read(hostile)
		runtime.ReadMemStats(&after)
		if spent := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || spent > 50 {
			t.Errorf("%s: allocated %d MiB, and gave %v", name, spent, err)
		}
	}
}

// FuzzWorkbook changes the parts, as changes to the archive would only break its checksums.
func FuzzWorkbook(f *testing.F) {
	parts := []string{sheetPart, "xl/sharedStrings.xml", "xl/styles.xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"}
	sheet := sheetOf(`<row r="3"><c r="A3" t="s"><v>3</v></c><c s="1"><f>1</f><v>1.5</v></c></row><mergeCell ref="A1:A2"/>`)
	book := withPart(f, workbook(f, nil), sheetPart, sheet)
	f.Add(uint8(0), sheet)
	f.Add(uint8(1), `<sst `+namespace+`><si><r><t>a</t></r></si><si/><si/><si><t>a@b.co</t></si></sst>`)
	f.Add(uint8(2), `<styleSheet `+namespace+`><numFmts><numFmt numFmtId="164" formatCode="d/m"/></numFmts><fonts><font/></fonts>`+
		`<cellXfs><xf/><xf numFmtId="164" fontId="0" fillId="1" borderId="-1"/></cellXfs></styleSheet>`)
	f.Add(uint8(3), `<workbook `+namespace+`><sheets><sheet name="a" sheetId="1" state="visible"/></sheets></workbook>`)
	f.Add(uint8(4), `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">`+
		`<Relationship Id="rId1" Target="/xl/worksheets/sheet1.xml"/></Relationships>`)
	f.Fuzz(func(t *testing.T, part uint8, content string) {
		checkSound(t, withPart(t, book, parts[int(part)%len(parts)], content))
	})
}

func BenchmarkReadXLSX(b *testing.B) {
	rows := [][]any{{"ID", "Chave Pix", "Tipo de chave", "Valor", "Descrição", "CPF/CNPJ"}}
	for i := range benchmarkRows {
		rows = append(rows, []any{fmt.Sprint("p-", i), fmt.Sprintf("loja%d@example.com", i), "E-mail",
			float64(i) + 0.99, fmt.Sprint("Repasse ", i), "123.456.789-09"})
	}
	benchmarkRead(b, workbook(b, func(book *excelize.File) error {
		fill(b, book, firstSheet, 1, rows...)
		return nil
	}))
}
