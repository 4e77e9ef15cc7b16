package audit_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/sandbox/audit"
	"github.com/pixonce/pixonce/sandbox/books"
)

var (
	order  = books.Order{Kind: books.Payout, Key: "0b9f6c0e-5d0c-4a53-9d0e-0d6f3f1c2a11", Amount: 100, PixKey: "ana@example.com"}
	ledger = books.New(books.Options{})
)

func TestEvidenceOutlivesALongTrail(t *testing.T) {
	var log audit.Log
	changed := order
	changed.Amount = 200
	log.Write(order, audit.Request{Call: "first"})(audit.Shown, 200)
	log.Write(changed, audit.Request{Call: "changed"})(audit.Shown, 200)
	for range 1000 {
		log.Read(audit.Request{Call: "poll", Key: order.Key}, audit.Shown)
	}
	var calls []string
	for _, request := range log.Report(ledger).Findings[0].Requests {
		calls = append(calls, request.Call)
	}
	if len(calls) > 7 || !slices.Contains(calls, "first") || !slices.Contains(calls, "changed") {
		t.Errorf("the finding shows %v", calls)
	}
}

func TestAReportIsBoundedAndQuotesTheClient(t *testing.T) {
	var log audit.Log
	for i := range audit.MaxFindingsPerRule + 5 {
		numbered := order
		numbered.Key = "\x1b[2J" + strconv.Itoa(i)
		log.Write(numbered, audit.Request{})(audit.Shown, 200)
	}
	report := log.Report(ledger)
	if len(report.Findings) != audit.MaxFindingsPerRule || report.Omitted != 5 {
		t.Errorf("%d findings, %d omitted", len(report.Findings), report.Omitted)
	}
	if text := report.String(); strings.Contains(text, "\x1b") || !strings.Contains(text, "Findings: 105.") {
		t.Errorf("the report reads %q", text)
	}
}

func TestAReportSaysWhatAWebhookHid(t *testing.T) {
	var log audit.Log
	answered := log.Write(order, audit.Request{})
	log.Webhook(audit.Request{Key: order.Key, Status: 200}, false)
	answered(audit.Unclear, 0)
	if report := log.Report(ledger); len(report.Findings) > 0 || !strings.Contains(report.String(), "missing_webhook") {
		t.Errorf("the report reads %q", report)
	}
}

func TestWeakEvidenceIsOnlySuspected(t *testing.T) {
	var log audit.Log
	described := order
	described.Description = "second try"
	log.Write(order, audit.Request{})(audit.Shown, 200)
	log.Write(described, audit.Request{})(audit.Shown, 200)
	log.Webhook(audit.Request{Key: order.Key, Status: 500}, true)
	f := log.Report(ledger).Findings
	if len(f) != 2 || f[0].Rule != 4 || f[1].Rule != 7 || f[0].Certain || f[1].Certain {
		t.Errorf("got %+v", f)
	}
}
