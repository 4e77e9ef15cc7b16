package payoutfile

import (
	"archive/zip"
	"bytes"
	"io"
	"path"
	"strings"
)

const (
	// Far above what real sheets reach, and far below deflate's 1000 to 1.
	maxCompression = 200
	maxStringBytes = 128 << 10

	// excelize loads these parts whole, at up to 400 bytes of memory for a tag of five.
	maxListTags    = 5_000_000 // the shared strings and the list of formulas, which grow with the rows
	maxSettingTags = 500_000   // the styles, the theme, the list of sheets and the links between parts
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

func checkPart(part *zip.File) error {
	name := path.Base(strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/")))
	limit := maxSettingTags
	switch name {
	case "sharedstrings.xml", "calcchain.xml":
		limit = maxListTags
	case "styles.xml", "theme1.xml", "workbook.xml", "workbook.xml.rels", ".rels", "[content_types].xml":
	default:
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
	if bytes.Count(content, []byte("<")) > limit {
		return tooLarge("has more than %d XML tags in "+name, limit)
	}
	if name != "sharedstrings.xml" {
		return nil
	}
	for item := range bytes.SplitSeq(content, []byte("si>")) {
		if len(item) > maxStringBytes {
			return tooLarge("has a cell larger than %d KiB", maxStringBytes>>10)
		}
	}
	return nil
}
