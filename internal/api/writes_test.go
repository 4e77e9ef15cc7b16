package api

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestWithdrawalIsStoredPaidAndReplayed(t *testing.T) {
	r := newRig(t)
	r.post("/v1/transfers", transfer("funds", "ana", 1500)).is(201)
	first := r.post("/v1/withdrawals",
		`{"externalId":"w1","amount":1000,"pixKey":"529.982.247-25","wallet":"ana","description":"Vendas <3","metadata":{"a":1,"b":[null,""]}}`).is(201)
	equal(t, "replayed", first.header.Get(replayedHeader), "")
	equal(t, "link", first.header.Get("Link"), "")
	equal(t, "first status", first.operation().Status, payment.Pending)
	paid := r.get("/v1/operations/w1?wait=1m").is(200).operation()
	equal(t, "status", paid.Status, payment.Succeeded)
	equal(t, "description", paid.Description, "Vendas <3")

	again := r.post("/v1/withdrawals", ` {"metadata":{"b":[null,""], "a":1},"description":"Vendas \u003c3","wallet":"ana",
		"pixKeyType":"cpf","pixKey":"`+cpf+`","amount":1000,"externalId":"w1"} `, "Content-Type", "application/x-www-form-urlencoded").is(200)
	equal(t, "replayed", again.header.Get(replayedHeader), "true")
	equal(t, "the replay's Pix", again.operation().EndToEndID, paid.EndToEndID)

	r.post("/v1/withdrawals", `{"externalId":"w1","amount":999,"pixKey":"529.982.247-25","wallet":"ana"}`).
		refused(422, payment.ExternalIDReused, "amount", "description", "metadata")
	r.post("/v1/deposits", `{"externalId":"w1","amount":1000}`).refused(422, payment.ExternalIDReused, "kind")
	short := r.post("/v1/withdrawals", withdrawal("w2", `"wallet":"ana"`)).is(201).operation()
	equal(t, "failure", short.Failure.Code, payment.InsufficientFunds)
	equal(t, "wallet", parse[payment.Wallet](r.get("/v1/wallets/ana")), payment.Wallet{ID: "ana", Available: 500})
	equal(t, "payouts", r.payouts(), 1)
}

func TestDepositIsCreditedAndRefunded(t *testing.T) {
	r := newRig(t)
	pix := r.received("d1", "ana")
	equal(t, "deposit", r.get("/v1/operations/d1").operation().Status, payment.Succeeded)
	r.post("/v1/refunds", `{"externalId":"r1","endToEndId":"`+pix+`","amount":300}`).is(201)
	refund := r.get("/v1/operations/r1?wait=1m").operation()
	if refund.Status != payment.Succeeded || string(refund.OriginalEndToEndID) != pix || !strings.HasPrefix(string(refund.EndToEndID), "D") {
		t.Errorf("got %+v", refund)
	}
	over := r.post("/v1/refunds", `{"externalId":"r2","endToEndId":"`+pix+`","amount":701}`).is(201).operation()
	equal(t, "failure", over.Failure.Code, payment.RefundExceedsDeposit)
	entries := list[payment.Entry](r.get("/v1/wallets/ana/entries")).Data
	if len(entries) != 2 || entries[0].Amount != -300 || entries[0].Balance != 700 || entries[1].ExternalID != "d1" {
		t.Errorf("got %+v", entries)
	}
}

func fiftyAtOnce(send func() reply) map[string]int {
	var mu sync.Mutex
	var group sync.WaitGroup
	answers, start := map[string]int{}, make(chan struct{})
	for range 50 {
		group.Go(func() {
			<-start
			got := send()
			mu.Lock()
			defer mu.Unlock()
			answers[fmt.Sprint(got.status, got.header.Get(replayedHeader))]++
		})
	}
	close(start)
	group.Wait()
	return answers
}

func TestFiftyAtOnceStoreOne(t *testing.T) {
	r := newRig(t)
	for path, body := range map[string]string{
		"/v1/withdrawals": withdrawal("w"),
		"/v1/deposits":    `{"externalId":"d","amount":1000}`,
		"/v1/refunds":     `{"externalId":"r","amount":100,"endToEndId":"` + r.received("paid", "ana") + `"}`,
		"/v1/transfers":   transfer("t", "ana", 10),
		"/v1/cases/" + r.unmatched().ID + "/resolve": `{"action":"assign","wallet":"ana","reason":"hers"}`,
	} {
		equal(t, path, fmt.Sprint(fiftyAtOnce(func() reply { return r.as(access.Admin, "POST "+path, body) })), "map[200true:49 201:1]")
	}
	equal(t, "cancels", fiftyAtOnce(func() reply { return r.post("/v1/operations/c/cancel", "") })["200"], 50)
	key := r.post("/v1/deposits", `{"externalId":"h","amount":1000,"wallet":"ana"}`).operation().ProviderKey.String()
	r.until(func() bool { return r.get("/v1/operations/h").operation().BRCode != "" })
	hook := chargePaid(key, string(must(r.provider.Books().PayCharge(key, books.Payment{})).EndToEndID))
	equal(t, "webhooks", fiftyAtOnce(func() reply { return r.webhook("/webhooks/main/pix?ignorar=", hook) })["200"], 50)

	r.get("/v1/operations/w?wait=1m")
	r.get("/v1/operations/r?wait=1m")
	r.get("/v1/operations/h?wait=1m")
	equal(t, "payouts", r.payouts(), 1)
	equal(t, "balance", parse[payment.Wallet](r.get("/v1/wallets/ana")).Available, 1000-100+10+1000+1000)
	log := list[access.AuditEntry](r.as(access.Admin, "GET /v1/audit", "")).Data
	equal(t, "resolutions audited", len(slices.DeleteFunc(log, func(e access.AuditEntry) bool { return e.Action != "case.resolve" })), 1)
}

func TestCancel(t *testing.T) {
	r := newRig(t)
	r.post("/v1/withdrawals", withdrawal("paid")).is(201)
	r.get("/v1/operations/paid?wait=1m")
	r.post("/v1/operations/paid/cancel", "").refused(409, payment.TooLate)

	r.do(core.Pause{})
	r.post("/v1/withdrawals", withdrawal("queued")).is(201)
	r.post("/v1/operations/queued/cancel", `{"force":true}`).refused(400, payment.InvalidRequest, "force")
	for _, nothing := range []string{"", "{}", "null\n"} {
		equal(t, "queued", r.post("/v1/operations/queued/cancel", nothing).is(200).operation().Status, payment.Cancelled)
	}
	r.post("/v1/withdrawals", withdrawal("short", `"wallet":"ana"`)).is(201)
	equal(t, "failed", r.post("/v1/operations/short/cancel", "").is(200).operation().Status, payment.Failed)

	if reserved := r.post("/v1/operations/unseen/cancel", "").is(200); strings.Contains(string(reserved.body), "kind") {
		t.Errorf("got %s", reserved.body)
	}
	equal(t, "late create", r.post("/v1/withdrawals", withdrawal("unseen")).is(200).operation().Status, payment.Cancelled)
	r.post("/v1/operations/ana@example.com/cancel", "").refused(400, payment.InvalidRequest, "externalId")
	equal(t, "payouts", r.payouts(), 1)
}

func TestIdempotencyKeyMustEqualTheID(t *testing.T) {
	r := newRig(t)
	for _, headers := range [][]string{{idempotencyHeader, "other"}, {idempotencyHeader, ""}, {idempotencyHeader, "W"}, {idempotencyHeader, "w", idempotencyHeader, "other"}} {
		for path, body := range validBodies {
			r.post(path, body, headers...).refused(400, payment.InvalidRequest, idempotencyHeader)
		}
		r.post("/v1/operations/w/cancel", "", headers...).refused(400, payment.InvalidRequest, idempotencyHeader)
	}
	r.storedNothing()
	r.post("/v1/withdrawals", withdrawal("w"), idempotencyHeader, "w").is(201)
	r.post("/v1/withdrawals", withdrawal("w"), idempotencyHeader, `"w"`).is(200)
}

func TestCaseIsResolvedOnce(t *testing.T) {
	r := newRig(t)
	open := r.unmatched()
	equal(t, "type", open.Type, payment.CaseUnmatchedPix)
	resolve := func(body string) reply { return r.as(access.Admin, "POST /v1/cases/"+open.ID+"/resolve", body) }
	resolve(`{"action":"assign","wallet":"ana"}`).refused(400, payment.InvalidRequest, "reason")
	resolve(`{"action":"assign","reason":"hers"}`).refused(400, payment.InvalidRequest, "wallet")
	resolve(`{"action":"settled","reason":"hers"}`).refused(400, payment.InvalidRequest, "action")
	resolve(`{"action":"dismiss","reason":"x","by":"someone"}`).refused(400, payment.InvalidRequest, "by")

	resolved := parse[payment.Case](resolve(`{"action":"assign","wallet":"ana","reason":"hers"}`).is(201))
	admin := must(r.keys.Authenticate(t.Context(), r.secrets[access.Admin])).String()
	equal(t, "by", resolved.Resolution.By, admin)
	resolve(`{"action":"assign","wallet":"bia","reason":"hers"}`).refused(409, payment.AlreadyResolved)
	equal(t, "open", len(list[payment.Case](r.get("/v1/cases?status=open")).Data), 0)
	equal(t, "resolved", list[payment.Case](r.get("/v1/cases?status=resolved")).Data[0].ID, open.ID)
	equal(t, "by id", parse[payment.Case](r.get("/v1/cases/"+open.ID)).Resolution.Wallet, "ana")
	r.get("/v1/cases/nothing").refused(404, payment.NotFound)

	last := list[access.AuditEntry](r.as(access.Admin, "GET /v1/audit?limit=1", "")).Data[0]
	equal(t, "audit", last, access.AuditEntry{At: last.At, Who: admin, Action: "case.resolve", Subject: open.ID, Detail: "assign ana: hers"})
}

func TestReplayAuditsAResolutionThatACrashLeftOut(t *testing.T) {
	r := newRig(t)
	open := r.unmatched()
	if _, _, err := r.engine.Resolve(t.Context(), open.ID, payment.ResolveRequest{Action: payment.Dismiss, Reason: "test"}, "first"); err != nil {
		t.Fatal(err)
	}
	r.as(access.Admin, "POST /v1/cases/"+open.ID+"/resolve", `{"action":"dismiss","reason":"test"}`).is(200)
	equal(t, "who", list[access.AuditEntry](r.as(access.Admin, "GET /v1/audit", "")).Data[0].Who, "first")
}

func TestWebhookNeedsItsProvidersCredentials(t *testing.T) {
	r := newRig(t)
	for _, path := range []string{"/webhooks/main", "/webhooks/main/pix"} {
		r.send("POST "+path, chargePaid("", "E1")).refused(401, payment.Unauthorized)
		r.as(access.Admin, "POST "+path, chargePaid("", "E1")).refused(401, payment.Unauthorized)
		r.webhook(path, "").is(200)
	}
	r.webhook("/webhooks/other", chargePaid("", "E1")).refused(401, payment.Unauthorized)
	r.storedNothing()
}
