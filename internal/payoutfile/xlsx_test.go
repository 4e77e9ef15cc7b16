package payoutfile_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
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

func TestStoredNumbers(t *testing.T) {
	const key, cnpj = `<row><c><v>1.1222333000181E13</v></c>`, `<c t="str"><v>CNPJ</v></c>`
	for _, amount := range []string{`<v>19.989999999999998</v>`, `<v>1.999E1</v>`, `<f>B9-B8</f><v>19.9900000000234</v>`} {
		file := readSheet(t, key+`<c>`+amount+`</c>`+cnpj+`<c t="str"><f>""</f><v></v></c></row>`)
		if len(file.Rows) != 1 || file.Total != 1999 || file.Rows[0].PixKey != "11222333000181" {
			t.Errorf("%s gives %+v", amount, file)
		}
	}
	for cells, phrase := range map[string]string{
		`<c><v>33.333333333</v></c>`:                        "use ROUND",
		`<c><v>12.345</v></c>`:                              "use ROUND",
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
	wantNote(t, styled(excelize.Style{NumFmt: 10}).Errors, 3, "percentage")
	wantNote(t, styled(excelize.Style{CustomNumFmt: new(";;;")}).Errors, 3, "format hides it")
	wantNote(t, styled(excelize.Style{Font: &excelize.Font{Strike: true}}).Errors, 3, "struck through")
	wantNote(t, styled(excelize.Style{NumFmt: 16}).Errors, 3, "for a date")
	wantNote(t, styled(excelize.Style{CustomNumFmt: new("d.m")}).Errors, 3, "for a date")
}

func TestAMergedCellIsRefused(t *testing.T) {
	merged := read(t, workbook(t, func(book *excelize.File) error { return book.MergeCell(firstSheet, "C2", "C3") }))
	wantNote(t, merged.Errors, 3, "merged")
}

func TestNumbersFormattedAsTaxIDsAreReadAsShown(t *testing.T) {
	file := read(t, workbook(t, func(book *excelize.File) error {
		fill(t, book, firstSheet, 2, []any{52998224725, 1, 42}, []any{7068093868, 2}, []any{360305000104, 3})
		cpf, _ := book.NewStyle(&excelize.Style{CustomNumFmt: new(`000\.000\.000\-00`)})
		cnpj, _ := book.NewStyle(&excelize.Style{CustomNumFmt: new(`00"."000"."000"/"0000"-"00`)})
		return errors.Join(book.SetCellStyle(firstSheet, "A2", "C3", cpf), book.SetCellStyle(firstSheet, "A4", "A4", cnpj))
	}))
	want := read(t, head+"529.982.247-25;1;42\n070.680.938-68;2\n00.360.305/0001-04;3\n")
	if len(file.Rows) != 3 || !reflect.DeepEqual(file.Rows, want.Rows) {
		t.Errorf("got %+v", file)
	}
}

func TestAZeroThatStandsInForAFormulasResultIsRefused(t *testing.T) {
	book := workbook(t, func(book *excelize.File) error {
		return book.SetCalcProps(&excelize.CalcPropsOptions{FullCalcOnLoad: new(true)})
	})
	row := `<row><c t="str"><v>ana@example.com</v></c><c><v>1</v></c><c/><c><f>"p-"&amp;B2</f><v>0</v></c></row>`
	wantNote(t, read(t, withPart(t, book, sheetPart, sheetOf(row))).Errors, 2, "externalId: the cell's formula has no saved result")
}

func TestTextIsJoinedFromItsRuns(t *testing.T) {
	key := `<c t="inlineStr"><is><r><t>ana_x005F_b</t></r><r><t><![CDATA[@exam]]>ple.com_x000D_</t></r><rPh><t>x</t></rPh></is></c>`
	if file := readSheet(t, `<row>`+key+`<c><v>1</v></c></row>`); len(file.Rows) != 1 || file.Rows[0].PixKey != "ana_b@example.com" {
		t.Errorf("got %+v", file)
	}
}

func TestAnODSIsNamed(t *testing.T) {
	ods := withPart(t, withPart(t, workbook(t, nil), "mimetype", "application/vnd.oasis.opendocument.spreadsheet"), "content.xml", "<a/>")
	wantRefused(t, ods, payment.InvalidRequest, ".ods")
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
		"of text":   sheetOf(strings.Repeat(`<row><c r="ALL1"><v>1</v></c></row>`, 1000)),
	} {
		wantRefused(t, withPart(t, book, sheetPart, sheet), payment.TooLarge, phrase)
	}
	wantRefused(t, withPart(t, book, "xl/styles.xml", "<s>"+randomTags(500_001)+"</s>"), payment.TooLarge, "tags in styles.xml")
	long := "<sst><si><t>" + strings.Repeat("a", 200_000) + "</t></si></sst>"
	wantRefused(t, withPart(t, book, "xl/sharedStrings.xml", long), payment.TooLarge, "KiB")
}

// randomTags gives empty elements that compress too little for the limit on compression to refuse them.
func randomTags(count int) string {
	var tags strings.Builder
	for random := rand.New(rand.NewPCG(1, 1)); count > 0; count-- {
		tags.WriteString([]string{"<r/>", "<q/>"}[random.IntN(2)])
	}
	return tags.String()
}

func TestAWorkbookThatExpandsIsRefusedInLittleMemory(t *testing.T) {
	book := workbook(t, nil)
	// What does not compress keeps most of these under the limit on compression.
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	book = withPart(t, book, "xl/media/image1.png", string(noise))

	sheets := func(count int) string {
		return `<workbook><sheets>` + strings.Repeat(`<sheet name="a" id="rId1"/>`, count) + `</sheets></workbook>`
	}
	longText := withPart(t, book, "xl/sharedStrings.xml", "<sst><si><t>"+strings.Repeat("a", 100_000)+"</t></si></sst>")
	for name, hostile := range map[string][]byte{
		"a hundred times its size": withPart(t, book, sheetPart, sheetOf(strings.Repeat(`<row><c><v>1</v></c></row>`, 4_000_000))),
		"many sheets":              withPart(t, book, "xl/workbook.xml", sheets(100_000)),
		"one sheet many times":     withPart(t, withPart(t, book, sheetPart, sheetOf(strings.Repeat("<row/>", 50_000))), "xl/workbook.xml", sheets(900)),
		"many attributes":          withPart(t, book, sheetPart, sheetOf(`<row `+strings.Repeat(`a="" `, 1_000_000)+`/>`)),
		"one text many times":      withPart(t, longText, sheetPart, sheetOf(strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 10_000))),
		"a cell of many runs": withPart(t, book, sheetPart,
			sheetOf(`<row><c t="inlineStr"><is>`+strings.Repeat("<t>a</t>", 1_000_000)+`</is></c></row>`)),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := payoutfile.Read(hostile, choices{})
		runtime.ReadMemStats(&after)
		if spent := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || spent > 64 {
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
