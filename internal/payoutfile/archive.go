package payoutfile

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"io"
	"path"
	"strings"
)

const (
	// Far above what real sheets reach, and far below deflate's 1000 to 1.
	maxCompression = 200
	maxStringBytes = 128 << 10
	maxTagBytes    = 1 << 20

	// excelize loads these parts whole, at up to 400 bytes of memory for an opening tag of five.
	maxListTags    = 2_000_000 // the shared strings and the list of formulas, which grow with the rows
	maxSettingTags = 500_000   // the styles and the theme
	maxLinks       = 2000      // between parts
	maxCellTags    = 10_000    // the runs of one cell's text
)

// checkArchive trusts the declared sizes, as archive/zip fails a part that outgrows its own.
func checkArchive(data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return errNotWorkbook
	}
	var size uint64
	for _, part := range archive.File {
		if size += min(part.UncompressedSize64, MaxUnzippedBytes+1); size > MaxUnzippedBytes {
			return tooLarge("unzips to more than %d MiB", MaxUnzippedBytes>>20)
		}
	}
	if size > 1<<20 && size/maxCompression > uint64(len(data)) {
		return tooLarge("unzips to more than %d times its size", maxCompression)
	}
	for _, part := range archive.File {
		if err := checkPart(part); err != nil {
			return err
		}
	}
	return nil
}

// tagLimits holds every part that excelize loads whole, by its name in lower case. It finds only the
// workbook and that part's links by a name that the file chooses, which checkRoot pins.
var tagLimits = map[string]int{
	"sharedstrings.xml": maxListTags, "calcchain.xml": maxListTags,
	"styles.xml": maxSettingTags, "theme1.xml": maxSettingTags, "[content_types].xml": maxSettingTags,
	// It compares each sheet with each link.
	"workbook.xml": maxSettingTags / 5, "workbook.xml.rels": maxLinks, ".rels": maxLinks,
}

func checkPart(part *zip.File) error {
	fullName := strings.ReplaceAll(part.Name, `\`, "/")
	name := path.Base(strings.ToLower(fullName))
	if fullName == "" || name == "..rels" { // Where excelize looks for a workbook that has no name.
		return errNotWorkbook
	}
	limit, loaded := tagLimits[name]
	if !loaded {
		return nil
	}
	reader, err := part.Open()
	if err != nil {
		return errNotWorkbook
	}
	defer reader.Close()
	content, err := io.ReadAll(reader)
	if err != nil {
		return errNotWorkbook
	}
	if bytes.Count(content, []byte("<"))-bytes.Count(content, []byte("</")) > limit {
		return tooLarge("has more than %d XML tags in "+name, limit)
	}
	if err := checkTagSizes(content); err != nil {
		return err
	}
	switch {
	case fullName == "_rels/.rels":
		return checkRoot(content)
	case name == "sharedstrings.xml":
		for item := range bytes.SplitSeq(content, []byte("si>")) {
			if len(item) > maxStringBytes {
				return tooLarge("has a cell larger than %d KiB", maxStringBytes>>10)
			}
		}
	}
	return nil
}

// checkRoot refuses a workbook under a name that no spreadsheet gives it, and that no limit would cover.
func checkRoot(content []byte) error {
	var root relationships
	if xml.Unmarshal(content, &root) != nil {
		return errNotWorkbook
	}
	for _, link := range root.Relationship {
		if strings.HasSuffix(link.Type, "/officeDocument") && strings.TrimPrefix(link.Target, "/") != "xl/workbook.xml" {
			return errNotWorkbook
		}
	}
	return nil
}

// relationships is a part that links to others.
type relationships struct {
	Relationship []struct {
		ID     string `xml:"Id,attr"`
		Type   string `xml:",attr"`
		Target string `xml:",attr"`
	}
}

// checkTagSizes bounds the attributes of one tag, which the XML decoder holds all at once.
func checkTagSizes(content []byte) error {
	for tag := range bytes.SplitSeq(content, []byte("<")) {
		if len(tag) > maxTagBytes {
			return tooLarge("has an XML tag or text larger than %d MiB", maxTagBytes>>20)
		}
	}
	return nil
}
