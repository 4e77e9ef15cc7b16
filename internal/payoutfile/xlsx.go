package payoutfile

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"path"
	"strings"

	"github.com/xuri/excelize/v2"
)

var errNotWorkbook = unreadable("is damaged, or is a zip archive but not an xlsx workbook")

// workbook spends one allowance of cells and bytes over all its sheets, since a
// few bytes of xlsx can stand for a long row or for a long text many times over.
type workbook struct {
	*excelize.File
	cells, bytes  int
	stringsNeeded int // excelize gives a blank for a shared string that is missing
	dateStyles    map[int]bool
}

func readWorkbook(data []byte) (File, error) {
	book, err := openWorkbook(data)
	if err != nil {
		return emptyFile(), err
	}
	defer book.Close()
	var (
		chosen, nearest header
		rows            []record
		name            string
	)
	for _, sheet := range book.WorkBook.Sheets.Sheet {
		if sheet.State != "" && sheet.State != "visible" {
			continue
		}
		records, err := book.records(sheet.Name, sheet.ID)
		if err != nil {
			return emptyFile(), err
		}
		switch found := findHeader(records); {
		case !found.complete():
			nearest = nearer(nearest, found)
		case len(rows) <= chosen.index+1: // Nothing yet, or an unused template.
			chosen, rows, name = found, records, sheet.Name
		case len(records) > found.index+1:
			return refusedFile(found.line, fmt.Sprintf(
				"sheets %q and %q both hold payments: keep one sheet to a file, or hide the other", name, sheet.Name)), nil
		}
	}
	if rows == nil {
		return nearest.refusal(), nil
	}
	return readTable(chosen, rows)
}

func openWorkbook(data []byte) (*workbook, error) {
	if err := checkArchive(data); err != nil {
		return nil, err
	}
	// With both limits equal, excelize writes no temporary file, which would hold personal data.
	file, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{
		RawCellValue: true, UnzipSizeLimit: MaxUnzippedBytes, UnzipXMLSizeLimit: MaxUnzippedBytes,
	})
	if err != nil || len(file.GetSheetList()) == 0 {
		return nil, errNotWorkbook
	}
	return &workbook{File: file, dateStyles: map[int]bool{}}, nil
}

func (b *workbook) part(name string) []byte {
	stored, _ := b.Pkg.Load(name)
	content, _ := stored.([]byte)
	return content
}

// sheetXML gives the part behind a sheet's relationship id.
func (b *workbook) sheetXML(id string) []byte {
	var links relationships
	source := b.part("xl/_rels/workbook.xml.rels")
	if b.spend(0, len(source)) != nil || xml.Unmarshal(source, &links) != nil {
		return nil
	}
	for _, link := range links.Relationship {
		if link.ID != id {
			continue
		}
		if absolute, found := strings.CutPrefix(link.Target, "/"); found {
			return b.part(absolute)
		}
		return b.part(path.Join("xl", link.Target))
	}
	return nil
}

func (b *workbook) spend(cells, bytes int) error {
	b.cells += cells
	b.bytes += bytes
	switch {
	case b.cells > MaxCells:
		return tooLarge("has more than %d cells", MaxCells)
	case b.bytes > 2*MaxUnzippedBytes: // Once as XML and once as text.
		return tooLarge("holds more than %d MiB of text", MaxUnzippedBytes>>20)
	}
	return nil
}

// records gives a sheet's rows, stopping early on a sheet that has no header.
func (b *workbook) records(sheet, id string) ([]record, error) {
	corrections, err := b.survey(b.sheetXML(id))
	if err != nil {
		return nil, err
	}
	rows, err := b.Rows(sheet)
	if err != nil {
		return nil, errNotWorkbook
	}
	defer rows.Close()
	var records []record
	for line := 1; len(records) < maxRecords && rows.Next(); line++ {
		hidden := rows.GetRowOpts().Hidden
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return nil, errNotWorkbook
		}
		size := 0
		for _, cell := range cells {
			size += len(cell)
		}
		if err := b.spend(len(cells)+1, size); err != nil {
			return nil, err
		}
		if cells = corrected(cells, corrections[line]); cells == nil {
			continue
		}
		records = append(records, record{line: line, cells: cells, hidden: hidden})
		if len(records) == headerSearchRows && !findHeader(records).complete() {
			break
		}
	}
	if rows.Error() != nil || b.SharedStrings != nil && len(b.SharedStrings.SI) < b.stringsNeeded {
		return nil, errNotWorkbook
	}
	return records, nil
}

// corrected gives nil for a blank row.
func corrected(cells []string, corrections []correction) []string {
	filled := trimCells(cells)
	for _, c := range corrections {
		cells = append(cells, make([]string, max(0, c.column-len(cells)))...)
		cells[c.column-1] = c.text
		filled = filled || c.text != markMerged
	}
	if !filled {
		return nil
	}
	return cells
}
