package payoutfile

import (
	"encoding/xml"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A general library for workbooks unzips every part into memory, and ends a malformed sheet quietly.
// This reader streams the few parts that payments need, and spends from fixed allowances as it goes.

const (
	maxSheets = 1000
	// maxNameBytes is far above any real name of a sheet or a part.
	maxNameBytes = 1000
)

// workbook spends one allowance of cells and text over all its sheets, since a few bytes of xlsx can stand
// for a long row, or for a long text many times over.
type workbook struct {
	*archive
	sheets []sheet
	shared sharedText
	styles []look // by a cell's style number
	// recalculates is set by programs that write formulas without calculating them, and store 0 as each result.
	recalculates bool

	cells, textBytes int
}

type sheet struct {
	name, part     string
	hidden, active bool
	header         header
}

func readWorkbook(data []byte, chosen choices) (File, error) {
	book, err := openWorkbook(data)
	if err != nil {
		return emptyFile(), err
	}
	filled, err := book.filledSheets(chosen)
	if err != nil {
		return emptyFile(), err
	}
	if len(filled) == 0 {
		return header{}.refusal(), nil
	}
	at := pickSheet(filled, chosen.sheet)
	picked := filled[at]
	file, err := book.readSheet(picked)
	if err != nil {
		return emptyFile(), err
	}
	file.Sheet = picked.name
	for _, other := range slices.Delete(filled, at, at+1) {
		file.OtherSheets = append(file.OtherSheets, other.name)
	}
	switch {
	case chosen.sheet != "" && !strings.EqualFold(trim(picked.name), chosen.sheet):
		file.ask(1, fmt.Sprintf("the workbook has no filled sheet named %s", strconv.Quote(chosen.sheet)))
	case chosen.sheet == "" && len(file.OtherSheets) > 0:
		file.ask(1, fmt.Sprintf("the workbook has other filled sheets than %s: choose the sheet to pay", strconv.Quote(picked.name)))
	case chosen.sheet == "" && picked.hidden:
		file.ask(1, fmt.Sprintf("sheet %s is hidden: choose the sheet to pay", strconv.Quote(picked.name)))
	}
	return file, nil
}

// filledSheets looks at the top of each sheet. One that holds only a header is an unused template, and
// counts only if there is nothing else.
func (b *workbook) filledSheets(chosen choices) ([]sheet, error) {
	var filled, templates []sheet
	for _, s := range b.sheets {
		top, err := b.content(s.part, headerSearchRows+1)
		if err != nil {
			return nil, err
		}
		s.header = findHeader(top.records, chosen)
		s.header.hiddenColumns = top.hiddenColumns
		if len(top.records) == 1 && s.header.complete() {
			templates = append(templates, s)
		} else if len(top.records) > 0 {
			filled = append(filled, s)
		}
	}
	if len(filled) == 0 {
		return templates[:min(len(templates), 1)], nil
	}
	return filled, nil
}

// pickSheet gives the place of the named sheet, or else of the likeliest one, to show while a person chooses.
func pickSheet(sheets []sheet, name string) (best int) {
	rank := func(s sheet) (points int) {
		for _, merit := range []bool{strings.EqualFold(trim(s.name), name), !s.hidden, s.header.complete(), s.active} {
			points *= 2
			if merit {
				points++
			}
		}
		return points
	}
	for i := range sheets {
		if rank(sheets[i]) > rank(sheets[best]) {
			best = i
		}
	}
	return best
}

func (b *workbook) readSheet(s sheet) (File, error) {
	if !s.header.complete() {
		return s.header.refusal(), nil
	}
	whole, err := b.content(s.part, maxRecords)
	if err != nil {
		return emptyFile(), err
	}
	b.shared = sharedText{} // the records have their own copies, and the rows need the room
	return readTable(s.header, whole.records)
}

func openWorkbook(data []byte) (*workbook, error) {
	zipped, err := openArchive(data)
	if err != nil {
		return nil, err
	}
	book := &workbook{archive: zipped}
	parts, err := book.linkedParts()
	if err != nil {
		return nil, err
	}
	if err := book.listSheets(parts); err != nil {
		return nil, err
	}
	if err := book.loadStyles(); err != nil {
		return nil, err
	}
	return book, book.loadSharedText()
}

// linkedParts gives the name of the part behind each of the workbook's links.
func (b *workbook) linkedParts() (map[string]string, error) {
	parts := map[string]string{}
	return parts, b.elements("xl/_rels/workbook.xml.rels", func(link xml.StartElement) error {
		id, target := attribute(link, "Id"), attribute(link, "Target")
		if len(parts) > maxParts || len(id)+len(target) > maxNameBytes {
			return errNotWorkbook
		}
		part, absolute := strings.CutPrefix(target, "/")
		if !absolute {
			part = path.Join("xl", target)
		}
		parts[id] = part
		return nil
	})
}

func (b *workbook) listSheets(parts map[string]string) error {
	active := 0
	err := b.elements("xl/workbook.xml", func(element xml.StartElement) error {
		switch element.Name.Local {
		case "workbookView":
			active, _ = strconv.Atoi(attribute(element, "activeTab")) // the first, if it is left out
		case "calcPr":
			b.recalculates = isSet(element, "fullCalcOnLoad")
		case "sheet":
			name, state := attribute(element, "name"), attribute(element, "state")
			if len(b.sheets) == maxSheets {
				return tooLarge("has more than %d sheets", maxSheets)
			} else if name == "" || len(name) > maxNameBytes {
				return errNotWorkbook
			}
			b.sheets = append(b.sheets, sheet{
				name: name, part: parts[attribute(element, "id")],
				hidden: state != "" && state != "visible", active: len(b.sheets) == active,
			})
		}
		return nil
	})
	if err == nil && len(b.sheets) == 0 {
		return errNotWorkbook
	}
	return err
}

// textAllowance is how much text the cells of an archive may come to, once shared text is written out.
func (a *archive) textAllowance() int { return min(MaxTextBytes, 1<<20+8*a.unzipped) }

func (b *workbook) spend(cells, textBytes int) error {
	b.cells += cells
	b.textBytes += textBytes
	switch {
	case b.cells > MaxCells:
		return tooLarge("has more than %d cells", MaxCells)
	case b.textBytes > b.textAllowance():
		return tooMuchText(b.textAllowance())
	}
	return nil
}

func tooMuchText(limit int) error { return tooLarge("holds more than %d MiB of text", limit>>20) }
