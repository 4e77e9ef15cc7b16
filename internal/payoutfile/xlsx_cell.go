package payoutfile

import (
	"encoding/xml"
	"math"
	"strconv"
	"strings"
)

// A mark stands in for a cell whose stored value is not what its author sees.
// It is an error only in a column that is read.
const (
	markPrefix       = "\x00"
	markUncalculated = markPrefix + "f"
	markDate         = markPrefix + "d"
	markRounded      = markPrefix + "r"
	markMerged       = markPrefix + "m"
)

var faultOfMark = map[string]string{
	markUncalculated: "the cell's formula has no saved result: open the file in a spreadsheet and save it again",
	markDate:         "the spreadsheet took the cell for a date: change its format and enter it again",
	markRounded:      "a spreadsheet keeps only 15 digits of a number: format the column as text and enter it again",
	markMerged:       "the cell is merged with the one above: give each row its own value",
}

// storedCell is a <c> element.
type storedCell struct {
	kind   string
	look   look
	value  []byte
	inline richText

	hasFormula, hasValue, hasInline, inValue bool
}

func (c *storedCell) visit(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		c.inValue = token.Name.Local == "v"
		c.hasValue = c.hasValue || c.inValue
		c.hasFormula = c.hasFormula || token.Name.Local == "f"
		c.hasInline = c.hasInline || token.Name.Local == "is"
	case xml.EndElement:
		c.inValue = false
	case xml.CharData:
		if c.inValue {
			c.value = append(c.value, token...)
		}
	}
	if len(c.value) > maxCellBytes {
		return errLargeCell
	}
	return c.inline.visit(token)
}

// read gives the cell's text, and as much of its look as bears on its meaning.
func (c *storedCell) read(book *workbook) (text string, shown look, err error) {
	value := string(c.value)
	if c.look == lookConcealed {
		shown = lookConcealed
	}
	switch {
	case c.hasInline:
		return c.inline.take(), shown, nil
	case c.hasFormula && (!c.hasValue || value == "" && c.kind != "str" || value == "0" && book.recalculates):
		return markUncalculated, shown, nil
	case value == "":
		return "", shown, nil
	case c.kind == "s":
		number, err := strconv.Atoi(strings.TrimSpace(value))
		text, found := book.shared.at(number)
		if err != nil || !found {
			return "", shown, errNotWorkbook
		}
		return text, shown, nil
	case c.kind == "b": // Stored as 1 or 0, which would pass for an amount.
		return strings.ToUpper(strconv.FormatBool(value != "0")), shown, nil
	case c.kind != "" && c.kind != "n" && c.kind != "d":
		return value, shown, nil
	case c.kind == "d" || c.look == lookDate:
		return markDate, shown, nil
	}
	text = numberText(value)
	if _, decimals, _ := strings.Cut(text, "."); len(decimals) > 2 && c.look == lookPlain {
		return text, lookUnrounded, nil
	}
	return text, c.look, nil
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
