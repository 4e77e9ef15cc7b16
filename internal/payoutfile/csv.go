package payoutfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pixonce/pixonce/pix"
)

var (
	separators    = []rune{';', ',', '\t', '|'}
	separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^\pL\pN"\n\x{FFFD}])"? *\n`)
	lineEndings   = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
)

func readCSV(data []byte, chosen choices) (File, error) {
	text, err := decode(data)
	if err != nil {
		return emptyFile(), err
	}
	candidates := separators
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		candidates = slices.Concat([]rune(match[1]), separators)
	}
	// The separator is the one that reveals the header: decimal commas would mislead a count.
	var nearest header
	for _, separator := range candidates {
		top, err := csvRecords(text, separator, headerSearchRows)
		if err != nil {
			return emptyFile(), err
		}
		found := findHeader(top, chosen)
		if found.complete() {
			records, err := csvRecords(text, separator, maxRecords)
			if err != nil {
				return emptyFile(), err
			}
			found.commaSeparated = separator == ','
			return readTable(found, records)
		}
		nearest = nearer(nearest, found)
	}
	return nearest.refusal(), nil
}

// decode follows a byte-order mark. Without one, what is not UTF-8 is what Excel saves on Windows.
func decode(data []byte) (string, error) {
	var unmarked encoding.Encoding = charmap.Windows1252
	if utf8.Valid(data) {
		unmarked = unicode.UTF8
	}
	var text strings.Builder
	text.Grow(len(data))
	decoded := transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(unmarked.NewDecoder()))
	_, err := io.Copy(&text, io.LimitReader(decoded, MaxTextBytes+1))
	switch {
	case err != nil || strings.Contains(text.String(), "\x00"):
		return "", unreadable("is binary, or is UTF-16 with no byte-order mark")
	case text.Len() > MaxTextBytes:
		return "", tooMuchText(MaxTextBytes)
	}
	return endLinesAlike(strings.ToValidUTF8(text.String(), string(utf8.RuneError))), nil
}

// endLinesAlike copies the text only if it must.
func endLinesAlike(text string) string {
	if !strings.Contains(text, "\r") {
		return text
	}
	var alike strings.Builder
	alike.Grow(len(text))
	_, _ = lineEndings.WriteString(&alike, text) // it writes to memory
	return alike.String()
}

// csvRecords gives the first records that are not blank, up to limit.
func csvRecords(text string, separator rune, limit int) ([]packedRecord, error) {
	if err := checkCSVSize(text, string(separator)); err != nil {
		return nil, err
	}
	var records []packedRecord
	source := &ItemReader{Reader: strings.NewReader(text)}
	for reader := newCSVReader(source, separator); len(records) < limit; source.NextItem() {
		start := reader.InputOffset()
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if errors.Is(err, ErrItemTooLarge) {
			line := strings.Count(text[:start], "\n") + 1
			return append(records, packedRecord{line: line, fault: `the row is longer than 1 MiB, or a quote (") is left open`}), nil
		}
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			records = append(records, misquoted(text[start:reader.InputOffset()], separator, malformed).pack())
			continue
		}
		if err != nil {
			return nil, unreadable("is not CSV")
		}
		if len(cells) > MaxColumns {
			return nil, tooLarge("has more than %d columns", MaxColumns)
		}
		if line, _ := reader.FieldPos(0); trimCells(cells) {
			records = append(records, record{line: line, cells: cells, fault: swallowedRow(cells, separator)}.pack())
		}
	}
	return records, nil
}

func checkCSVSize(text, separator string) error {
	cells := 0
	for line := range strings.Lines(text) {
		columns := strings.Count(line, separator) + 1
		if columns > MaxColumns {
			return tooLarge("has more than %d columns", MaxColumns)
		}
		if cells += columns; cells > MaxCells {
			return tooLarge("has more than %d cells", MaxCells)
		}
	}
	return nil
}

func newCSVReader(source io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(source)
	reader.ReuseRecord = true
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// misquoted accepts a quote inside an unquoted cell, as in `TV 50"`. Leniency is
// kept to one line, since over a whole file an open quote would swallow payments.
func misquoted(source string, separator rune, cause *csv.ParseError) record {
	if errors.Is(cause, csv.ErrBareQuote) && cause.StartLine == cause.Line {
		reader := newCSVReader(strings.NewReader(source+"\n"), separator)
		reader.LazyQuotes = true
		if cells, err := reader.Read(); err == nil && !strings.HasSuffix(cells[len(cells)-1], "\n") {
			trimCells(cells)
			return record{line: cause.StartLine, cells: cells}
		}
	}
	return record{line: cause.StartLine, fault: `a quote (") is left open, or has text after it`}
}

// swallowedRow spots two stray quotes that have joined several rows into one well-formed cell.
func swallowedRow(cells []string, separator rune) string {
	for _, cell := range cells {
		if !strings.Contains(cell, "\n") || !strings.ContainsRune(cell, separator) {
			continue
		}
		for part := range strings.FieldsFuncSeq(cell, func(r rune) bool { return r == separator || r == '\n' }) {
			if looksLikeKey(part) {
				return `a quoted cell runs over several lines and seems to hold another row: check its quotes (")`
			}
		}
	}
	return ""
}

func looksLikeKey(text string) bool {
	_, err := pix.ParseKey(text, "")
	return err == nil || errors.Is(err, pix.ErrAmbiguousKey)
}
