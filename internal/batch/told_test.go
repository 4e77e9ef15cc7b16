package batch

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/pixonce/pixonce/payment"
)

func unpaidIn(result []byte) string {
	var ids []string
	for _, row := range must(ReadResult(result)) {
		if row.Unpaid() {
			ids = append(ids, row.ExternalID)
		}
	}
	return strings.Join(ids, " ")
}

const savedResult = "line;externalId;status;description\n2;007;FAILED;Comissão\n3;b;SUCCEEDED;\n4;c;CANCELLED;\"a\nb\"\n5;d;PENDING;\n"

func TestAResultReadsTheSameHoweverItWasSaved(t *testing.T) {
	replace := func(old, with string) string { return strings.ReplaceAll(savedResult, old, with) }
	for name, text := range map[string]string{
		"as written":   "\uFEFF" + savedResult,
		"commas":       replace(";", ","),
		"tabs":         replace(";", "\t"),
		"CRLF":         replace("\n", "\r\n"),
		"CR":           replace("\n", "\r"),
		"Windows-1252": must(charmap.Windows1252.NewEncoder().String(savedResult)),
		"UTF-16":       must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(";", "\t"))),
		"titles":       "sep=;\nRepasses de maio;;;\n;;;\n" + savedResult + ";;;\nTotal;;;\n",
		"id as text":   replace("007", "'007"),
		"reordered":    "Status;Notes;EXTERNALID\nfailed;paid by hand; 007 \nCancelled;;c\n",
	} {
		if got := unpaidIn([]byte(text)); got != "007 c" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestWhatIsNotAResultIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                   "not a result file",
		sellers(2):                           "not a result file",
		"externalId;status;status\na;FAILED": "once each",
		"PK\x03\x04":                         "save it as CSV",
		"externalId;status\n":                "no rows",
		savedResult + "6;e;FALHOU\n":         "line 7 has a status",
		savedResult + "6;\"e;FAILED\n":       "line 7 has a quote",
	} {
		refused(t, payment.InvalidRequest, cause)(ReadResult([]byte(text)))
	}
}
