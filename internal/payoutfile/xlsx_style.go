package payoutfile

import (
	"encoding/xml"
	"regexp"
	"strconv"
	"strings"
)

var (
	formatLiteral = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
	dateFormat    = regexp.MustCompile(`(?i)yy|dd|mm|d.m|m.d|h:`)
	formatQuoting = strings.NewReplacer(`\`, "", `"`, "")
)

// loadStyles keeps of each cell style only its look.
func (b *workbook) loadStyles() error {
	const name = "xl/styles.xml"
	if !b.has(name) {
		return nil
	}
	var list string // the list of styles that the walk is in
	var struck []bool
	formats := map[int]look{}
	return b.elements(name, func(element xml.StartElement) error {
		format, _ := strconv.Atoi(attribute(element, "numFmtId")) // General, if it is left out
		switch tag := element.Name.Local; {
		case tag == "numFmts", tag == "fonts", tag == "cellStyleXfs", tag == "cellXfs", tag == "dxfs":
			list = tag
		case list == "numFmts" && tag == "numFmt":
			formats[format] = lookOfFormat(attribute(element, "formatCode"))
		case list == "fonts" && tag == "font":
			struck = append(struck, false)
		case list == "fonts" && tag == "strike" && len(struck) > 0:
			struck[len(struck)-1] = attribute(element, "val") == "" || isSet(element, "val")
		case list == "cellXfs" && tag == "xf":
			shown, custom := formats[format]
			if !custom {
				shown = lookOfBuiltInFormat(format)
			}
			font, _ := strconv.Atoi(attribute(element, "fontId"))
			if font >= 0 && font < len(struck) && struck[font] && shown != lookDate {
				shown = lookConcealed
			}
			b.styles = append(b.styles, shown)
		}
		return nil
	})
}

func lookOfBuiltInFormat(number int) look {
	switch {
	case number == 9 || number == 10:
		return lookPercent
	case number >= 14 && number <= 22, number >= 45 && number <= 47:
		return lookDate
	}
	return lookPlain
}

func lookOfFormat(code string) look {
	const longestFormat = 255 // that a spreadsheet takes
	code = code[:min(len(code), longestFormat)]
	symbols := formatLiteral.ReplaceAllString(code, "")
	switch mask := strings.ReplaceAll(formatQuoting.Replace(code), "#", "0"); {
	case mask == "000.000.000-00", mask == "000000000-00":
		return lookCPF
	case mask == "00.000.000/0000-00":
		return lookCNPJ
	case strings.HasPrefix(mask, ";;"):
		return lookConcealed
	case dateFormat.MatchString(symbols):
		return lookDate
	case strings.Contains(symbols, "%"):
		return lookPercent
	}
	return lookPlain
}

func (b *workbook) lookOfStyle(number int) look {
	if number >= 0 && number < len(b.styles) {
		return b.styles[number]
	}
	return lookPlain
}
