package payoutfile

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strings"
)

const (
	// Real sheets unzip to about ten times their size, and deflate can reach a thousand. A small file gets
	// more room, since rows that hold only formatting compress well.
	maxCompression, maxSmallCompression = 60, 200
	smallUnzippedBytes                  = 16 << 20

	maxParts       = 10_000
	maxDepth       = 100
	maxSettingTags = 500_000 // in a part that is neither a sheet nor the shared text
	maxSheetTags   = 3 * MaxCells
)

var errNotWorkbook = unreadable("is damaged, or is a zip archive but not an xlsx workbook")

// archive is the zip around a workbook. Its parts are read as streams, and none is held whole.
type archive struct {
	parts map[string]*zip.File // by partName
	// unzipped is the declared size of all parts. archive/zip fails a part that outgrows its own.
	unzipped int
	// streamed counts the bytes of the parts opened so far, since many sheets can name one part.
	streamed int
}

func isZip(data []byte) bool { return bytes.HasPrefix(data, []byte("PK\x03\x04")) }

func partName(name string) string { return strings.ToLower(strings.ReplaceAll(name, `\`, "/")) }

// openArchive refuses an archive that expands too far, before it unzips anything.
func openArchive(data []byte) (*archive, error) {
	const directoryEntry = "PK\x01\x02"
	if bytes.Count(data, []byte(directoryEntry)) > maxParts {
		return nil, tooLarge("has more than %d parts", maxParts)
	}
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, errNotWorkbook
	}
	a := &archive{parts: map[string]*zip.File{}}
	for _, part := range reader.File {
		a.unzipped += int(min(part.UncompressedSize64, MaxUnzippedBytes+1))
		if a.unzipped > MaxUnzippedBytes {
			return nil, errUnzipsTooFar
		}
		a.parts[partName(part.Name)] = part
	}
	limit := maxCompression
	if a.unzipped <= smallUnzippedBytes {
		limit = maxSmallCompression
	}
	switch {
	case a.unzipped > 1<<20 && a.unzipped/limit > len(data):
		return nil, tooLarge("unzips to more than %d times its size", limit)
	case a.has("mimetype") && a.has("content.xml"):
		return nil, unreadable("is an .ods spreadsheet")
	}
	return a, nil
}

var errUnzipsTooFar = tooLarge("unzips to more than %d MiB", MaxUnzippedBytes>>20)

func (a *archive) has(name string) bool { return a.parts[partName(name)] != nil }

// errEnough lets a visitor end a walk early.
var errEnough = errors.New("enough")

// walk shows a part's XML to visit, token by token. A part that is cut short is an error, since it may
// have lost payments.
func (a *archive) walk(name string, maxTags int, visit func(xml.Token) error) error {
	part := a.parts[partName(name)]
	if part == nil {
		return errNotWorkbook
	}
	// The chosen sheet is opened twice: once to find its header, and once to read it.
	a.streamed += int(part.UncompressedSize64) //nolint:gosec // openArchive has bounded it
	if a.streamed > 2*a.unzipped {
		return errNotWorkbook
	}
	content, err := part.Open()
	if err != nil {
		return errNotWorkbook
	}
	defer content.Close()
	source := &ItemReader{Reader: content}
	decoder := xml.NewDecoder(source)
	for depth, tags := 0, 0; ; source.NextItem() {
		token, err := decoder.RawToken()
		switch token.(type) {
		case xml.StartElement:
			depth, tags = depth+1, tags+1
		case xml.EndElement:
			depth--
		}
		switch {
		case errors.Is(err, io.EOF) && depth == 0 && tags > 0:
			return nil
		case errors.Is(err, ErrItemTooLarge):
			return tooLarge("has an XML tag or text larger than %d MiB", maxItemBytes>>20)
		case err != nil || depth < 0 || depth > maxDepth:
			return errNotWorkbook
		case tags > maxTags:
			return tooLarge("has more than %d XML tags in "+path.Base(strings.ReplaceAll(name, "%", "")), maxTags)
		}
		if err := visit(token); errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// elements is walk for a part of settings, where only the opening tags matter.
func (a *archive) elements(name string, visit func(xml.StartElement) error) error {
	return a.walk(name, maxSettingTags, func(token xml.Token) error {
		if element, opens := token.(xml.StartElement); opens {
			return visit(element)
		}
		return nil
	})
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}

func isSet(element xml.StartElement, name string) bool {
	value := attribute(element, name)
	return value == "1" || value == "true"
}
