package payoutfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pixonce/pixonce/pix"
)

const (
	headerSearchRows = 100
	// maxRecords is enough to see that a file is past MaxRows, wherever its header is.
	maxRecords = headerSearchRows + MaxRows + 1
	// longestTitle is in bytes. A longer one is shown by its place.
	longestTitle = 200
)

// header is the row that names the columns.
type header struct {
	record
	chosen  choices
	index   int           // among the file's records
	columns map[field]int // from 0
	// original is columns by originalTitles alone, with no choice applied. It decides the rows' ids.
	original map[field]int
	// misfits says which of the chosen columns this row lacks.
	misfits        []string
	width          int // up to its last title
	hiddenColumns  map[int]bool
	commaSeparated bool
}

// findHeader gives the first complete header, or else the row that came nearest.
func findHeader(records []packedRecord, chosen choices) header {
	var nearest header
	for i, candidate := range records[:min(len(records), headerSearchRows)] {
		found := asHeader(candidate.unpack(), chosen)
		if found.index = i; found.complete() {
			return found
		}
		nearest = nearer(nearest, found)
	}
	return nearest
}

func asHeader(candidate record, chosen choices) header {
	h := header{record: candidate, chosen: chosen, columns: map[field]int{}, original: map[field]int{}}
	for _, name := range fields {
		if title := chosen.mapped[name]; title != "" {
			h.mapColumn(name, title)
		}
	}
	for column, title := range h.cells {
		if title == "" {
			continue
		}
		h.width = column + 1
		if name, known := originalTitles[fold(title)]; known {
			h.original[name] = column
		}
		name := fieldOfTitle(title)
		if name != "" && chosen.mapped[name] == "" && !h.has(name) && h.fieldAt(column) == "" && !chosen.ignores(title, column) {
			h.columns[name] = column
		}
	}
	return h
}

func (h *header) mapColumn(name field, title string) {
	switch found := columnsNamed(h.cells, title); {
	case len(found) == 0:
		h.misfits = append(h.misfits, fmt.Sprintf("the header has no column %s", strconv.Quote(title)))
	case len(found) > 1:
		h.misfits = append(h.misfits, fmt.Sprintf("several columns have the title %s: choose one by its place, such as %s",
			strconv.Quote(title), placeName(found[0])))
	case h.fieldAt(found[0]) != "":
		h.misfits = append(h.misfits, fmt.Sprintf("column %s is chosen for two fields", strconv.Quote(title)))
	default:
		h.columns[name] = found[0]
	}
}

func nearer(a, b header) header {
	if a.line == 0 || cmp.Or(len(b.columns)-len(a.columns), b.width-a.width) > 0 {
		return b
	}
	return a
}

func (h header) has(name field) bool {
	_, found := h.columns[name]
	return found
}

// fieldAt gives "" for a column that is not read.
func (h header) fieldAt(column int) field {
	for name, at := range h.columns {
		if at == column {
			return name
		}
	}
	return ""
}

// complete is false for a payment, which columns chosen by their place would otherwise turn into a header.
func (h header) complete() bool {
	if !h.has(fieldKey) || !h.has(fieldAmount) {
		return false
	}
	key, amount := h.cell(h.record, fieldKey), h.cell(h.record, fieldAmount)
	_, notAnAmount := pix.ParseReais(amount)
	return key != "" && !strings.Contains(key, "@") && !keyDigits.MatchString(key) && !looksLikeKey(key) && notAnAmount != nil
}

// asOriginallyRead gives the header without later titles and choices, and reports whether that is another one.
func (h header) asOriginallyRead() (original header, differs bool) {
	original = h
	original.columns = h.original
	return original, !maps.Equal(h.columns, h.original)
}

// refusal explains why an incomplete header will not do, and shows its columns for a person to choose among.
func (h header) refusal() File {
	const key, amount = `"Chave Pix" (or "pixKey")`, `"Valor" (or "amount"), in reais`
	file := emptyFile()
	if h.width > 1 && !slices.ContainsFunc(h.cells, looksLikeKey) {
		file.Columns = h.describeColumns()
	}
	switch {
	case h.line == 0:
		file.refuse(1, "the file is empty")
	case len(h.misfits) > 0:
		file.refuse(h.line, h.misfits[0])
	case h.has(fieldKey) && !h.has(fieldAmount):
		file.refuse(h.line, "the header has no column "+amount)
	case h.has(fieldAmount) && !h.has(fieldKey):
		file.refuse(h.line, "the header has no column "+key)
	default:
		file.refuse(h.line, cmp.Or(h.fault, fmt.Sprintf(
			"no header in the first %d rows: it needs the columns %s and %s, separated in CSV by ; , | or a tab",
			headerSearchRows, key, amount)))
	}
	return file
}

// cell gives a record's text for a field; empty if the file or the record lacks it.
func (h header) cell(r record, name field) string {
	if column, found := h.columns[name]; found {
		return r.cellAt(column)
	}
	return ""
}

// repeatedBy reports whether a record is the header again, as after a page break.
func (h header) repeatedBy(r record) bool {
	return len(r.cells) >= h.width && slices.Equal(r.cells[:h.width], h.cells[:h.width])
}
