package e2e

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/pixonce/pixonce/payment"
)

var floodScale = flag.Int("flood.scale", 1, "multiplies the connections and uploads of each flood")

// peakMiB is the most memory that a process has had at any time.
func (p *process) peakMiB() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
	found := regexp.MustCompile(`VmHWM:\s+(\d+) kB`).FindSubmatch(status)
	if found == nil {
		p.t.Fatal("the process is not alive")
	}
	kib, _ := strconv.Atoi(string(found[1]))
	return kib >> 10
}

// holdOpen sends some text on each of many connections, and then neither reads nor closes them.
func (g *gateway) holdOpen(count int, text string) {
	var senders sync.WaitGroup
	g.t.Cleanup(senders.Wait)
	sent := []byte(text)
	for range count * *floodScale {
		conn, err := net.Dial("tcp", strings.TrimPrefix(g.url, "http://"))
		if err != nil {
			g.t.Fatal(err)
		}
		g.t.Cleanup(func() { conn.Close() })
		_ = conn.(*net.TCPConn).SetWriteBuffer(32 << 10)
		senders.Go(func() { _, _ = conn.Write(sent) })
	}
}

// expandingWorkbook is small, and unzips to nearly as much as a workbook may.
func expandingWorkbook() string {
	const relationship = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	var texts strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&texts, "<si><t>%0104d</t></si>", i)
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range map[string]string{
		"[Content_Types].xml": `<Types/>`,
		"_rels/.rels":         `<Relationships><Relationship Id="a" Type="` + relationship + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/workbook.xml":     `<workbook xmlns:r="` + relationship + `"><sheets><sheet name="a" sheetId="1" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Type="` + relationship + `/worksheet" Target="worksheets/sheet1.xml"/>` +
			`<Relationship Id="b" Type="` + relationship + `/sharedStrings" Target="sharedStrings.xml"/></Relationships>`,
		"xl/worksheets/sheet1.xml": `<worksheet><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c></row></sheetData></worksheet>`,
		"xl/sharedStrings.xml":     "<sst>" + texts.String() + "</sst>",
	} {
		part, _ := archive.Create(name)
		_, _ = io.WriteString(part, content)
	}
	_ = archive.Close()
	return file.String()
}

func TestFloodsLeaveTheGatewayPayingWithin512MiB(t *testing.T) {
	bank := startBank(t, "lbpay")
	gw := startGateway(t, "", bank)
	metadata := `{"note":"` + strings.Repeat("<", 4000) + `"}`
	for i := range 200 {
		gw.create("transfers", fmt.Sprintf(`{"externalId":"t%d","from":"@business","to":"ana","amount":1,"metadata":%s}`, i, metadata))
	}
	unfinished := func(path, credentials string, length int) string {
		const head = "POST %s HTTP/1.1\r\nHost: x\r\nAuthorization: %s\r\nContent-Length: %d\r\n\r\n"
		return fmt.Sprintf(head, path, credentials, length) + strings.Repeat(" ", length-1)
	}
	tinyHeaders := "GET /healthz HTTP/1.1\r\nHost: x\r\n"
	for i := range int64(5000) {
		tinyHeaders += strconv.FormatInt(i, 36) + ":\r\n"
	}
	const banksCredentials = "Basic YmFuazp0aGUtd2ViaG9vay1zZWNyZXQ="
	workbook, bearer := expandingWorkbook(), "Bearer "+gw.key

	// Each flood stays in place while the next comes.
	floods := []struct {
		name  string
		begin func()
	}{
		{"strangers' unfinished webhooks", func() { gw.holdOpen(400, unfinished("/webhooks/anything", "", 1<<20)) }},
		{"strangers' unfinished sign-ins", func() { gw.holdOpen(400, unfinished("/console/signin", "", 8<<10)) }},
		{"strangers' large headers", func() { gw.holdOpen(400, tinyHeaders) }},
		{"strangers' small headers", func() { gw.holdOpen(400, tinyHeaders[:2000]) }},
		{"workbooks", func() { gw.uploadMany(workbook) }},
		{"slow readers", func() {
			gw.holdOpen(100, strings.Repeat("GET /v1/operations?limit=1000 HTTP/1.1\r\nHost: x\r\nAuthorization: "+bearer+"\r\n\r\n", 5))
		}},
		{"workbooks again", func() { gw.uploadMany(workbook) }},
		{"a caller's unfinished bodies", func() { gw.holdOpen(200, unfinished("/v1/withdrawals", bearer, 64<<10)) }},
		{"a provider's unfinished webhooks", func() { gw.holdOpen(200, unfinished("/webhooks/main", banksCredentials, 1<<20)) }},
	}
	for i, flood := range floods {
		flood.begin()
		gw.client.CloseIdleConnections() // so that the payment must find room for a connection too
		id := fmt.Sprint("during-", i)
		gw.withdraw(id, 100)
		gw.await(id, payment.Succeeded)
		t.Logf("after %s, the peak is %d MiB", flood.name, gw.peakMiB())
	}
	if peak := gw.peakMiB(); peak >= 512 {
		t.Errorf("the gateway took %d MiB", peak)
	}
	if paid := len(bank.movements()); paid != len(floods) {
		t.Errorf("the bank made %d payments, not %d", paid, len(floods))
	}
}

func (g *gateway) uploadMany(file string) {
	var uploads sync.WaitGroup
	for range 2 * *floodScale {
		uploads.Go(func() {
			status, err := g.try("POST", "/v1/batches/flood/preview", file, nil)
			if status/100 == 2 || status == 500 {
				g.t.Errorf("a workbook with no payments got %d", status)
			}
			g.t.Logf("%.300v", err)
		})
	}
	uploads.Wait()
}
