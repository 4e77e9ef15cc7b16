package sandbox_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/audit"
)

// verdicts reads the audit over HTTP, as "4!" for a certain breach of rule 4 and "6?" for a suspected one of rule 6.
func (r *rig) verdicts() string {
	var report audit.Report
	r.check(json.Unmarshal([]byte(r.do("GET /_sandbox/audit", "").text), &report))
	var list []string
	for _, f := range report.Findings {
		list = append(list, fmt.Sprint(f.Rule, map[bool]string{true: "!", false: "?"}[f.Certain]))
		if len(f.Keys) == 0 || len(f.Requests) == 0 {
			r.t.Errorf("a finding has no evidence: %+v", f)
		}
	}
	return strings.Join(list, " ")
}

func TestAuditOfClients(t *testing.T) {
	a, b := nthKey(1), nthKey(2)
	retryWithNewKey := func(r *rig) { r.withdraw(a, 100); r.withdraw(b, 100) }
	duplicateGets := func(status int) func(*rig) {
		return func(r *rig) {
			r.listen(func(n int, _ *http.Request) int { return []int{200, status, 200}[n-1] })
			r.withdraw(a, 100)
			r.webhooks()
		}
	}
	for name, c := range map[string]struct {
		fault  sandbox.Fault
		client func(*rig)
		want   string
	}{
		"new key after a lost reply":  {sandbox.LostReply, retryWithNewKey, "1? 6?"},
		"new key after a 503":         {sandbox.ErrorBefore, retryWithNewKey, "1? 6?"},
		"new key after garbage":       {sandbox.Garbage, retryWithNewKey, "1? 6?"},
		"new key after a lagging 404": {sandbox.LaggingLookup, func(r *rig) { r.withdraw(a, 100); r.lookUp(a); r.withdraw(b, 100) }, "1?"},
		"gives up":                    {sandbox.LostReply, func(r *rig) { r.withdraw(a, 100); r.withdraw(b, 200) }, "6?"},
		"gives up after a 429": {sandbox.LostReply, func(r *rig) {
			r.withdraw(a, 100)
			r.script(sandbox.RateLimited)
			r.withdraw(a, 100)
		}, "6?"},
		"key reused for an amount": {sandbox.None, func(r *rig) { r.withdraw(a, 100); r.withdraw(a, 200) }, "4!"},
		"key reused for a kind":    {sandbox.None, func(r *rig) { r.withdraw(a, 100); r.charge(a) }, "4!"},
		"refuses a duplicate":      {sandbox.DuplicateWebhook, duplicateGets(409), "7!"},

		"pays twice on purpose":      {sandbox.None, retryWithNewKey, ""},
		"new key after a refusal":    {sandbox.Refused, retryWithNewKey, ""},
		"twin, then looks up":        {sandbox.LostReply, func(r *rig) { retryWithNewKey(r); r.lookUp(a) }, ""},
		"twin, then retries":         {sandbox.LostRequest, func(r *rig) { retryWithNewKey(r); r.withdraw(a, 100) }, ""},
		"twin, and takes a webhook":  {sandbox.LostReply, func(r *rig) { r.listen(nil); retryWithNewKey(r); r.webhooks() }, ""},
		"is busy during a duplicate": {sandbox.DuplicateWebhook, duplicateGets(503), ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, sandbox.Options{})
			r.script(c.fault)
			c.client(r)
			expect(t, r.verdicts(), c.want)
		})
	}
}

func TestAuditOfKeys(t *testing.T) {
	const evp = "123e4567-e89b-12d3-a456-426655440000"
	for _, c := range [][3]string{
		{"order-17", "ana@example.com", "3?"},
		{"pay-bia@example.com", "ana@example.com", "3? 5!"},
		{"123.456.789-09/7", "ana@example.com", "3? 5!"},
		{"12345678909-100", "12345678909", "3? 5!"},
		{"w11987654321", "+5511987654321", "3? 5!"},
		{"order-12345678909", "ana@example.com", "3? 5?"},
		{evp, evp, "5!"},
		{"ABCDEF00-0000-4000-8000-a12345678909", "ana@example.com", ""},
		{"abcdef00000040008000a12345678909", evp, ""},
	} {
		r := newRig(t, sandbox.Options{})
		r.do("POST /v1/pix/withdraw", fmt.Sprintf(`{"externalId":%q,"amount":1,"pixKey":%q}`, c[0], c[1]))
		if got := r.verdicts(); got != c[2] {
			t.Errorf("key %s: got %q, want %q", c[0], got, c[2])
		}
	}
}

func TestAuditSeesAClientsOwnTimeout(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	ctx, giveUp := context.WithCancel(t.Context())
	r.listen(func(_ int, request *http.Request) int { giveUp(); <-request.Context().Done(); return 500 })
	r.script(sandbox.EarlyWebhook)
	expect(t, r.send(ctx, "POST /v1/pix/withdraw", "application/json", withdrawalOf(nthKey(1), 100)).status, 0)
	r.until("the finding", func() bool { return r.verdicts() == "6?" })
}

func TestAuditFindsNothingInACorrectClientUnderFaults(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.listen(nil)
	rates := map[sandbox.Fault]float64{sandbox.MissingWebhook: 0.5}
	for _, fault := range sandbox.KnownFaults() {
		if rates[fault] == 0 && fault != sandbox.ExpiredToken && fault != sandbox.Failed && fault != sandbox.LateFailure {
			rates[fault] = 0.05
		}
	}
	r.check(r.SetFaults(sandbox.Plan{Seed: 7, Rates: rates, Delay: 2 * time.Millisecond}))
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for i := range 25 {
				key := nthKey(worker*100 + i)
				for r.withdraw(key, 100).field("status") == "" && r.lookUp(key).field("status") == "" {
					continue
				}
			}
		})
	}
	group.Wait()
	r.Heal()
	r.webhooks()
	expect(t, r.verdicts(), "")
	expect(t, r.moved(), 200)
	expect(t, r.Audit().Unclear > 20, true)
}
