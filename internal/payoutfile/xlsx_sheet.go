package payoutfile

import (
	"encoding/xml"
	"slices"
	"strconv"
	"strings"
)

const maxSheetColumns, maxSheetRows = 16_384, 1_048_576

// sheetContent is what a sheet holds.
type sheetContent struct {
	records       []packedRecord
	hiddenColumns map[int]bool // from 0
}

// sheetReader turns a sheet's XML into records.
type sheetReader struct {
	sheetContent
	book  *workbook
	limit int // of records

	row    record
	column int // of the last cell, from 1
	cell   storedCell
}

// content gives a sheet's first rows that are not blank, up to limit.
func (b *workbook) content(part string, limit int) (sheetContent, error) {
	s := sheetReader{book: b, limit: limit, sheetContent: sheetContent{hiddenColumns: map[int]bool{}}}
	err := b.walk(part, maxSheetTags, s.visit)
	return s.sheetContent, err
}

func (s *sheetReader) visit(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		switch token.Name.Local {
		case "col":
			return s.noteColumns(token)
		case "row":
			return s.startRow(token)
		case "c":
			return s.startCell(token)
		case "mergeCell":
			return s.merge(attribute(token, "ref"))
		}
	case xml.EndElement:
		switch token.Name.Local {
		case "c":
			return s.endCell()
		case "row":
			return s.endRow()
		}
	}
	return s.cell.visit(token)
}

// isHidden also covers a row or column that was dragged shut.
func isHidden(element xml.StartElement, sizeName string, smallestVisible float64) bool {
	size, err := strconv.ParseFloat(attribute(element, sizeName), 64)
	return isSet(element, "hidden") || err == nil && size < smallestVisible
}

func (s *sheetReader) noteColumns(element xml.StartElement) error {
	const narrowestInCharacters = 0.5
	if !isHidden(element, "width", narrowestInCharacters) {
		return nil
	} else if s.row.line > 0 { // Only the top of a sheet is searched for them.
		return errNotWorkbook
	}
	from, fromErr := strconv.Atoi(attribute(element, "min"))
	to, toErr := strconv.Atoi(attribute(element, "max"))
	if fromErr != nil || toErr != nil || from < 1 {
		return errNotWorkbook
	}
	to = min(to, MaxColumns)
	for column := from; column <= to; column++ {
		s.hiddenColumns[column-1] = true
	}
	return s.book.spend(max(to-from, 0), 0)
}

func (s *sheetReader) startRow(element xml.StartElement) (err error) {
	const lowestInPoints = 2
	line := s.row.line + 1
	if number := attribute(element, "r"); number != "" {
		line, err = strconv.Atoi(number)
	}
	if err != nil || line <= s.row.line || line > maxSheetRows || len(s.row.cells) > 0 {
		return errNotWorkbook
	}
	s.row.line, s.row.hidden, s.column = line, isHidden(element, "ht", lowestInPoints), 0
	return nil
}

func (s *sheetReader) startCell(element xml.StartElement) (err error) {
	column, style := s.column+1, 0
	if name := attribute(element, "r"); name != "" {
		column, _ = coordinates(name)
	}
	if number := attribute(element, "s"); number != "" {
		style, err = strconv.Atoi(number)
	}
	if err != nil || column <= s.column {
		return errNotWorkbook
	}
	s.column = column
	s.cell = storedCell{kind: attribute(element, "t"), look: s.book.lookOfStyle(style), value: s.cell.value[:0]}
	return nil
}

func (s *sheetReader) endCell() error {
	text, shown, err := s.cell.read(s.book)
	if text = trim(text); err != nil || text == "" {
		return err
	}
	if s.column <= len(s.row.cells) {
		return errNotWorkbook
	}
	return s.put(&s.row, s.column, text, shown)
}

// put sets a cell, by its column from 1, and spends what that adds to the record.
func (s *sheetReader) put(r *record, column int, text string, shown look) error {
	if column > MaxColumns {
		return tooLarge("has more than %d columns", MaxColumns)
	}
	added := max(column-len(r.cells), 0)
	r.cells = append(r.cells, make([]string, added)...)
	r.looks = append(r.looks, make([]look, added)...)
	r.cells[column-1], r.looks[column-1] = text, shown
	return s.book.spend(added, len(text)+2*added)
}

func (s *sheetReader) endRow() error {
	if len(s.row.cells) > 0 {
		packed := s.row.pack()
		packed.text = strings.Clone(packed.text) // a lone cell would keep all the shared text in memory
		s.records = append(s.records, packed)
	}
	s.row.cells, s.row.looks = s.row.cells[:0], s.row.looks[:0]
	if len(s.records) == s.limit {
		return errEnough
	}
	return nil
}

// merge marks the cells that show the value of the one above them, and hold nothing.
func (s *sheetReader) merge(span string) error {
	from, to, isRange := strings.Cut(span, ":")
	if !isRange {
		return nil
	}
	column, top := coordinates(from)
	_, bottom := coordinates(to)
	if top == 0 || bottom == 0 {
		return errNotWorkbook
	}
	below, _ := slices.BinarySearchFunc(s.records, top+1, func(r packedRecord, line int) int { return r.line - line })
	for i := below; i < len(s.records) && s.records[i].line <= bottom; i++ {
		merged := s.records[i].unpack()
		if err := s.put(&merged, column, markMerged, lookPlain); err != nil {
			return err
		}
		// Packing a record again costs time, which is counted as cells.
		if err := s.book.spend(1+len(s.records[i].text)/64, 0); err != nil {
			return err
		}
		s.records[i] = merged.pack()
	}
	return nil
}

// coordinates reads a cell's name, such as B12. It gives zeros for anything else.
func coordinates(name string) (column, row int) {
	letters := strings.TrimRight(name, "0123456789")
	row, err := strconv.Atoi(name[len(letters):])
	for _, letter := range strings.ToUpper(strings.ReplaceAll(letters, "$", "")) {
		column = column*26 + int(letter-'A') + 1
		if letter < 'A' || letter > 'Z' || column > maxSheetColumns {
			return 0, 0
		}
	}
	if err != nil || column == 0 || row > maxSheetRows {
		return 0, 0
	}
	return column, row
}
