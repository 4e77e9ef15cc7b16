package payoutfile

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// excelize streams a cell's text without its type, and ends a malformed sheet
// quietly, which would drop payments. The survey reads the sheet's XML for both.

// A mark stands in for a cell whose stored value is not what its author sees.
// It is an error only in a column that is read.
const (
	markPrefix       = "\x00"
	markUncalculated = markPrefix + "the cell's formula has no saved result: open the file in a spreadsheet and save it again"
	markDate         = markPrefix + "the spreadsheet took the cell for a date: change its format and enter it again"
	markRounded      = markPrefix + "a spreadsheet keeps only 15 digits of a number: format the column as text and enter it again"
	markMerged       = markPrefix + "the cell is merged with the one above: give each row its own value"
)

// correction replaces the text that excelize gives for a cell.
type correction struct {
	column int // from 1
	text   string
}

// surveyedCell is a <c> element.
type surveyedCell struct {
	kind, value              string
	style                    int
	formula, saved, isInline bool
}

type surveyor struct {
	book        *workbook
	corrections map[int][]correction // by row number
	row, column int
	cell        surveyedCell
	inValue     bool
	// cellDepth is that of the outermost open cell, if any, and cellTags counts what it holds.
	cellDepth, cellTags int
}

var (
	formatLiteral = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
	dateFormat    = regexp.MustCompile(`(?i)yy|dd|mm|d.m|m.d|h:`)
)

func (b *workbook) survey(sheet []byte) (map[int][]correction, error) {
	if err := b.spend(0, len(sheet)); err != nil {
		return nil, err
	}
	if len(sheet) == 0 {
		return nil, errNotWorkbook
	}
	if err := checkTagSizes(sheet); err != nil {
		return nil, err
	}
	s := surveyor{book: b, corrections: map[int][]correction{}}
	const maxDepth = 100
	for decoder, depth := xml.NewDecoder(bytes.NewReader(sheet)), 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return s.corrections, nil
		}
		if err != nil || depth > maxDepth {
			return nil, errNotWorkbook
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth++
			err = cmp.Or(s.weigh(token, depth), s.start(token))
		case xml.CharData:
			if s.inValue {
				s.cell.value = string(token)
			}
		case xml.EndElement:
			if depth == s.cellDepth {
				s.cellDepth = 0
			}
			depth--
			if s.inValue = false; token.Name.Local == "c" {
				err = s.endCell()
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

// weigh bounds one cell, which excelize loads whole although it streams the sheet.
func (s *surveyor) weigh(element xml.StartElement, depth int) error {
	if s.cellDepth == 0 {
		if s.cellTags = 0; element.Name.Local == "c" {
			s.cellDepth = depth
		}
	} else if s.cellTags++; s.cellTags > maxCellTags {
		return tooLarge("has a cell with more than %d XML tags", maxCellTags)
	}
	return nil
}

func (s *surveyor) start(element xml.StartElement) (err error) {
	switch element.Name.Local {
	case "row":
		row := s.row + 1
		if number := attribute(element, "r"); number != "" {
			row, err = strconv.Atoi(number)
		}
		if err != nil || row <= s.row {
			return errNotWorkbook
		}
		s.row, s.column = row, 0
	case "c":
		column := s.column + 1
		if name := attribute(element, "r"); name != "" {
			column, _, err = excelize.CellNameToCoordinates(name)
		}
		if err != nil || column <= s.column {
			return errNotWorkbook
		}
		s.column, s.cell = column, surveyedCell{kind: attribute(element, "t")}
		if style := attribute(element, "s"); style != "" {
			if s.cell.style, err = strconv.Atoi(style); err != nil {
				return errNotWorkbook
			}
		}
	case "f":
		s.cell.formula = true
	case "is":
		s.cell.isInline = true
	case "v":
		s.cell.saved, s.inValue = true, true
	case "mergeCell":
		return s.merge(attribute(element, "ref"))
	}
	return nil
}

func (s *surveyor) endCell() error {
	c, text := s.cell, s.cell.value
	numeric := c.value != "" && (c.kind == "" || c.kind == "n")
	switch {
	case s.column > MaxColumns && (c.saved || c.formula || c.isInline):
		return tooLarge("has more than %d columns", MaxColumns)
	case c.formula && !c.isInline && (!c.saved || c.value == "" && c.kind != "str"):
		text = markUncalculated
	case c.value != "" && c.kind == "d", numeric && s.book.isDateStyle(c.style):
		text = markDate
	case c.kind == "b" && c.value != "": // Stored as 1 or 0, which would pass for an amount.
		text = strings.ToUpper(strconv.FormatBool(c.value != "0"))
	case c.kind == "s" && c.value != "":
		index, err := strconv.ParseUint(strings.TrimSpace(c.value), 10, 31)
		if err != nil {
			return errNotWorkbook
		}
		s.book.stringsNeeded = max(s.book.stringsNeeded, int(index)+1)
	case numeric:
		text = numberText(c.value)
	}
	if text != c.value {
		s.corrections[s.row] = append(s.corrections[s.row], correction{s.column, text})
	}
	return nil
}

// merge marks the cells that show the value of the one above them, and hold nothing.
func (s *surveyor) merge(span string) error {
	from, to, isRange := strings.Cut(span, ":")
	if !isRange {
		return nil
	}
	column, top, fromErr := excelize.CellNameToCoordinates(from)
	_, bottom, toErr := excelize.CellNameToCoordinates(to)
	if fromErr != nil || toErr != nil {
		return errNotWorkbook
	}
	for row := top + 1; row <= min(bottom, s.row); row++ {
		if err := s.book.spend(column, 0); err != nil {
			return err
		}
		s.corrections[row] = append(s.corrections[row], correction{column, markMerged})
	}
	return nil
}

// numberText writes a stored number as its author typed it: 19.99 for
// 19.989999999999998. A true fraction of a centavo stays, to be refused.
func numberText(stored string) string {
	const noiseInCentavos = 0.001
	number, err := strconv.ParseFloat(stored, 64)
	if err != nil {
		return stored
	}
	if math.Abs(number) >= 1e15 {
		return markRounded
	}
	if centavos := math.Round(number * 100); number != math.Trunc(number) && math.Abs(number*100-centavos) < noiseInCentavos {
		number = centavos / 100
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

func (b *workbook) isDateStyle(id int) bool {
	isDate, known := b.dateStyles[id]
	if known {
		return isDate
	}
	if style, err := b.GetStyle(id); err == nil {
		isDate = style.NumFmt >= 14 && style.NumFmt <= 22 || style.NumFmt >= 45 && style.NumFmt <= 47 ||
			style.CustomNumFmt != nil && dateFormat.MatchString(formatLiteral.ReplaceAllString(*style.CustomNumFmt, ""))
	}
	b.dateStyles[id] = isDate
	return isDate
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
