package sandbox_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/sandbox"
)

func TestEachFaultOfAWrite(t *testing.T) {
	cases := map[sandbox.Fault]struct {
		status       int
		says, lookup string
		paid, healed int
	}{
		sandbox.None:          {200, `"success"`, "success", 1, 1},
		sandbox.LostRequest:   {0, "", "", 0, 0},
		sandbox.LostReply:     {0, "", "success", 1, 1},
		sandbox.ErrorBefore:   {503, "<html>", "", 0, 0},
		sandbox.ErrorAfter:    {503, "<html>", "success", 1, 1},
		sandbox.Garbage:       {200, "<html>", "success", 1, 1},
		sandbox.RateLimited:   {429, "RATE_LIMITED", "", 0, 0},
		sandbox.ExpiredToken:  {401, "UNAUTHORIZED", "", 0, 0},
		sandbox.LateRequest:   {0, "", "", 0, 1},
		sandbox.LaggingLookup: {0, "", "", 1, 1},
		sandbox.Refused:       {422, "INVALID_PIX_KEY", "", 0, 0},
		sandbox.NoBalance:     {422, "INSUFFICIENT_BALANCE", "", 0, 0},
		sandbox.Failed:        {200, `"failed"`, "failed", 0, 0},
		sandbox.Pending:       {200, `"pending"`, "pending", 0, 1},
		sandbox.LateFailure:   {200, `"pending"`, "pending", 0, 0},
		sandbox.Stuck:         {200, `"pending"`, "pending", 0, 1},
		sandbox.EarlyWebhook:  {200, `"pending"`, "success", 1, 1},
	}
	for fault, c := range cases {
		t.Run(string(fault), func(t *testing.T) {
			r := newRig(t, sandbox.Options{})
			r.script(fault)
			got := r.withdraw("k", 100)
			if got.status != c.status || !strings.Contains(got.text, c.says) {
				t.Errorf("got %d %s", got.status, got.text)
			}
			expect(t, got.header.Get("Retry-After") != "", fault == sandbox.RateLimited)
			expect(t, r.lookUp("k").status == 401, fault == sandbox.ExpiredToken)
			r.login()
			expect(t, r.lookUp("k").field("status"), c.lookup)
			expect(t, r.moved(), c.paid)
			r.Heal()
			expect(t, r.moved(), c.healed)
			expect(t, r.lookUp("k").field("status") == "success", c.healed == 1)
			expect(t, r.Injected()[fault] == 1, fault != sandbox.None)
		})
	}
}

func TestDelaysRunOutByThemselves(t *testing.T) {
	for _, fault := range []string{"slow", "late_request", "lagging_lookup", "pending"} {
		r := newRig(t, sandbox.Options{})
		expect(t, r.do("POST /_sandbox/faults", `{"next":["`+fault+`"],"delay":"5ms"}`).status, 200)
		r.withdraw("k", 100)
		r.until(fault, func() bool { return r.lookUp("k").field("status") == "success" })
	}
}

func TestARetryOvertakesASlowRequest(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.script(sandbox.Slow)
	slow := make(chan answer)
	go func() { slow <- r.withdraw("k", 100) }()
	r.until("the request", func() bool { return r.Injected()[sandbox.Slow] == 1 })
	expect(t, r.moved(), 0)
	retry := r.withdraw("k", 100)
	r.until("the reply", func() bool {
		r.Heal()
		select {
		case first := <-slow:
			expect(t, first.text, retry.text)
			return true
		default:
			return false
		}
	})
	expect(t, r.moved(), 1)
}

func TestReadsHaveTheirOwnScript(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.do("POST /_sandbox/faults", `{"next":["lost_reply"],"nextReads":["503_before","none","lost_reply"]}`)
	for _, want := range []int{503, 404, 0, 404} {
		expect(t, r.lookUp("k").status, want)
	}
	expect(t, r.withdraw("k", 1).status, 0)
}

func TestASeedFixesTheFaultsWhateverIsRead(t *testing.T) {
	run := func(seed int, poll bool) (statuses []int) {
		r := newRig(t, sandbox.Options{})
		r.do("POST /_sandbox/faults", fmt.Sprintf(`{"seed":%d,"rates":{"lost_reply":0.3,"503_before":0.3}}`, seed))
		for i := range 40 {
			statuses = append(statuses, r.withdraw(nthKey(i), 1).status)
			if poll {
				r.lookUp(nthKey(i))
			}
		}
		return statuses
	}
	first := run(1, false)
	expect(t, slices.Equal(first, run(1, true)), true)
	expect(t, slices.Equal(first, run(2, false)), false)
	expect(t, fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(first)))), "[0 200 503]")
}

func TestAnOutageStopsEveryCall(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.do("POST /_sandbox/outage", `{"down":true}`)
	expect(t, r.withdraw("k", 1).status, 503)
	expect(t, r.lookUp("k").status, 503)
	expect(t, r.do("POST /v1/oauth2/token", "").status, 503)
	expect(t, r.moved(), 0)
	r.do("POST /_sandbox/heal", "")
	expect(t, r.withdraw("k", 1).status, 200)
}

func TestAWebhookIsRetriedUntilA2xx(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.listen(func(n int, request *http.Request) int {
		user, password, _ := request.BasicAuth()
		expect(t, user+":"+password, "sandbox:sandbox")
		return []int{500, 302, 204}[n-1]
	})
	r.withdraw("k", 100)
	expect(t, len(r.webhooks()), 3)
}

func TestFaultsOfAWebhook(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.listen(nil)
	r.script(sandbox.ReorderedWebhook, sandbox.MissingWebhook, sandbox.DuplicateWebhook)
	for _, key := range []string{"reordered", "missing", "duplicate"} {
		r.withdraw(key, 100)
	}
	r.until("the duplicate", func() bool { return len(r.seen()) == 2 })
	r.Heal()
	var keys []string
	for _, body := range r.webhooks() {
		keys = append(keys, answer{text: body}.field("pixWithdrawSuccess.externalId"))
	}
	expect(t, fmt.Sprint(keys), "[duplicate duplicate reordered]")

	r.script(sandbox.EarlyWebhook)
	expect(t, r.withdraw("early", 100).field("status"), "pending")
	expect(t, len(r.seen()), 4)
}

func TestDeliveriesAreBounded(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	gate := make(chan struct{})
	r.listen(func(int, *http.Request) int { <-gate; return 200 })
	for i := range 40 {
		r.withdraw(nthKey(i), 1)
	}
	r.until("a full set of deliveries", func() bool { return len(r.seen()) >= 16 })
	expect(t, len(r.seen()), 16)
	close(gate)
	expect(t, len(r.webhooks()), 40)
}

func TestARestartKeepsKeysPendingPaymentsAndWebhooks(t *testing.T) {
	file := t.TempDir() + "/books"
	before := newRig(t, sandbox.Options{BooksFile: file})
	before.listen(nil)
	first := before.withdraw("delivered", 100)
	before.webhooks()
	before.check(before.SetFaults(sandbox.Plan{Next: []sandbox.Fault{sandbox.Pending, sandbox.ReorderedWebhook}, Delay: time.Hour}))
	before.withdraw("pending", 100)
	before.withdraw("undelivered", 100)
	before.check(before.Close())

	after := newRig(t, sandbox.Options{BooksFile: file, Webhook: before.receiver})
	expect(t, after.withdraw("delivered", 100).text, first.text)
	after.until("the pending payout", func() bool { return after.moved() == 3 })
	after.webhooks()
	expect(t, len(before.seen()), 3)
}
