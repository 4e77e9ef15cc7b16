package payoutfile

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"
)

// record is a row of the file that is not blank, before it is understood.
type record struct {
	line  int
	cells []string
	// looks says how a workbook shows each cell. It is empty for CSV.
	looks  []look
	fault  string // why its cells cannot be trusted
	hidden bool
}

// look is what a cell's format adds to its stored value.
type look byte

const (
	lookPlain look = iota
	lookCPF
	lookCNPJ
	lookPercent
	lookUnrounded // a number with more than two decimals
	lookConcealed // struck through, or formatted to show nothing
	lookDate
)

func (r record) cellAt(column int) string {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return ""
}

func (r record) lookAt(column int) look {
	if column < len(r.looks) {
		return r.looks[column]
	}
	return lookPlain
}

// packedRecord is a record while it waits to be read. It takes two bytes a cell beside the text, where
// a slice of strings would take sixteen for each of millions of blank cells.
type packedRecord struct {
	line        int
	text, fault string
	looks       []look
	hidden      bool
}

// cellSeparator is no part of any UTF-8 text.
const cellSeparator = "\xFF"

func (r record) pack() packedRecord {
	text := strings.Join(r.cells, cellSeparator)
	return packedRecord{line: r.line, text: text, fault: r.fault, looks: slices.Clone(r.looks), hidden: r.hidden}
}

func (p packedRecord) unpack() record {
	cells := strings.Split(p.text, cellSeparator)
	return record{line: p.line, cells: cells, looks: p.looks, fault: p.fault, hidden: p.hidden}
}

// trimCells trims in place, and reports whether any cell holds something.
func trimCells(cells []string) (filled bool) {
	for i, cell := range cells {
		cells[i] = trim(cell)
		filled = filled || cells[i] != ""
	}
	return filled
}

func trim(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool {
		return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) || r == '\x1A'
	})
}

// maxItemBytes bounds one CSV record or one XML tag, which a parser holds all at once and many times over.
const maxItemBytes = 1 << 20

// ErrItemTooLarge is the error of an ItemReader.
var ErrItemTooLarge = errors.New("an item is too large")

// ItemReader feeds a parser, and fails once the parser has taken more than a mebibyte for one item.
type ItemReader struct {
	io.Reader
	taken int
}

// NextItem must be called each time that the parser gives an item.
func (r *ItemReader) NextItem() { r.taken = 0 }

func (r *ItemReader) Read(p []byte) (int, error) {
	if r.taken > maxItemBytes {
		return 0, ErrItemTooLarge
	}
	n, err := r.Reader.Read(p[:min(len(p), maxItemBytes/16)])
	r.taken += n
	return n, err
}
