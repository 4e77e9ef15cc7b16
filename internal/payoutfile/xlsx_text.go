package payoutfile

import (
	"encoding/xml"
	"regexp"
	"strconv"
	"strings"
)

const (
	maxCellBytes   = 128 << 10
	maxSharedTexts = 2_000_000
)

var errLargeCell = tooLarge("has a cell larger than %d KiB", maxCellBytes>>10)

// richText joins the runs of one text, leaving out its phonetic guide.
type richText struct {
	joined         []byte
	inRun, inGuide bool
}

func (t *richText) visit(token xml.Token) error {
	switch token := token.(type) {
	case xml.StartElement:
		t.inRun = token.Name.Local == "t"
		t.inGuide = t.inGuide || token.Name.Local == "rPh"
	case xml.EndElement:
		t.inRun = false
		t.inGuide = t.inGuide && token.Name.Local != "rPh"
	case xml.CharData:
		if t.inRun && !t.inGuide {
			t.joined = append(t.joined, token...)
		}
	}
	if len(t.joined) > maxCellBytes {
		return errLargeCell
	}
	return nil
}

// escapedCharacter is how a workbook writes what XML cannot hold, such as _x000D_.
var escapedCharacter = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// take gives the text, and starts the next.
func (t *richText) take() string {
	text := string(t.joined)
	t.joined = t.joined[:0]
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapedCharacter.ReplaceAllStringFunc(text, func(escape string) string {
		character, _ := strconv.Unquote(`"\u` + escape[2:6] + `"`) // half of a surrogate pair gives nothing
		return character
	})
}

// sharedText holds the texts that cells refer to by number, end to end.
type sharedText struct {
	all  string
	ends []int32
}

func (s sharedText) at(number int) (text string, found bool) {
	switch {
	case number < 0 || number >= len(s.ends):
		return "", false
	case number == 0:
		return s.all[:s.ends[0]], true
	}
	return s.all[s.ends[number-1]:s.ends[number]], true
}

func (b *workbook) loadSharedText() error {
	const name = "xl/sharedStrings.xml"
	if !b.has(name) {
		return nil
	}
	var all strings.Builder
	all.Grow(int(min(b.parts[partName(name)].UncompressedSize64, MaxTextBytes))) // growing step by step would hold it twice
	var text richText
	err := b.walk(name, maxSheetTags, func(token xml.Token) error {
		if end, closes := token.(xml.EndElement); !closes || end.Name.Local != "si" {
			return text.visit(token)
		}
		next := text.take()
		if all.Len()+len(next) > MaxTextBytes {
			return tooMuchText(MaxTextBytes)
		} else if len(b.shared.ends) == maxSharedTexts {
			return tooLarge("has more than %d different texts", maxSharedTexts)
		}
		all.WriteString(next)
		b.shared.ends = append(b.shared.ends, int32(all.Len())) //nolint:gosec // at most MaxTextBytes
		return nil
	})
	b.shared.all = all.String()
	return err
}
