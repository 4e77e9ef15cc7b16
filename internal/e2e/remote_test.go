package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// remote runs a command over the API. Its first argument is split at spaces.
func (g *gateway) remote(line string, args ...string) result {
	g.t.Helper()
	return g.run(slices.Concat(strings.Fields(line), []string{"--url", g.url, "--key", g.key}, args)...)
}

func TestCommandsOverTheAPI(t *testing.T) {
	t.Parallel()
	g := startSandboxed(t, t.TempDir())
	g.remote("deposit --id sale --amount 1.234,56 --wallet ana --expires-in 15m").exits(0, "█", "br.gov.bcb.pix", "PENDING")
	for range 2 {
		g.must("POST", "/_sandbox/charges/"+g.operation("sale").ProviderKey.String()+"/pay", "{}", nil)
	}
	var sale struct {
		payment.Operation
		Timeline []payment.Step
	}
	if g.remote("get sale --wait 1m --json").exits(0).decode(&sale); sale.Amount != 123456 || sale.Status != payment.Succeeded || len(sale.Timeline) < 2 {
		t.Fatalf("got %+v", sale)
	}
	const withdraw = "withdraw --id payout --pix-key ana@example.com --wallet ana --wait 1m --amount "
	g.remote(withdraw+"100").exits(0, "SUCCEEDED", "R$ 100,00")
	g.remote(withdraw+"100,00").exits(0, "already stored")
	g.remote(withdraw+"101").exits(1, "differs in: amount")
	g.remote("withdraw --id poor --pix-key bia@example.com --wallet bia --amount 1").exits(1, "FAILED (insufficient_funds)")
	g.remote("refund --id back --amount 30 --wait 1m --end-to-end-id "+string(sale.EndToEndID)).exits(0, "SUCCEEDED")
	g.remote("transfer --id fee --amount 4,5 --from ana --to @business").exits(0, "SUCCEEDED")
	g.remote("cancel --id payout").exits(1, "cannot be cancelled")
	g.remote("cancel --id unseen").exits(0, "CANCELLED")
	g.remote("transfer --id unseen --amount 1 --from ana --to bia").exits(1, "CANCELLED")
	g.remote("get missing").exits(1, "no operation")
	g.remote("wallet ana").exits(0, "R$ 1.100,06 available", "-R$ 4,50")
	if moved := g.movements(); len(moved) != 4 || moved[2].Amount != 100_00 || moved[3].Amount != 30_00 {
		t.Errorf("the sandbox moved %+v", moved)
	}

	var page payment.Page[payment.Operation]
	day := sale.CreatedAt.In(pix.Brasilia).Format(time.DateOnly)
	g.remote("list --kind deposit --from "+day+" --to "+day).exits(0, "sale")
	g.remote("list --status EXPIRED").exits(0, "No operation matches")
	g.remote("list --kind withdrawal --limit 1 --json").exits(0).decode(&page)
	if g.remote("list --kind withdrawal --json --after " + page.Next).exits(0).decode(&page); len(page.Data) != 1 || page.Data[0].ExternalID != "payout" {
		t.Errorf("the second page is %+v", page)
	}

	var cases payment.Page[payment.Case]
	eventually(t, "the second Pix's case", func() bool { g.remote("cases --json").exits(0).decode(&cases); return len(cases.Data) == 1 })
	id := cases.Data[0].ID
	g.remote("cases", id).exits(0, "second_pix", "assign dismiss")
	g.remote("cases resolve --action assign --wallet bia --reason hers", id).exits(0, "assign bia")
	g.remote("cases resolve --action assign --wallet bia --reason hers", id).exits(0, "already resolved")
	g.remote("cases resolve --action dismiss --reason no", id).exits(1, "already resolved as assign")
	g.remote("cases").exits(0, "No case is open")
	g.remote("cases --resolved").exits(0, id)
	g.remote("events").exits(0, "deposit.succeeded", "pix.assigned", "--after")

	remote, _ := client.New(g.url, g.key, client.Options{})
	status, statusErr := remote.Status(t.Context())
	log, auditErr := remote.Audit(t.Context(), payment.Paging{})
	_, askErr := remote.Ask(t.Context(), "payout")
	if err := remote.Healthy(t.Context()); err != nil || statusErr != nil || auditErr != nil || askErr != nil || !status.Sandbox || log.Data[0].Action != "case.resolve" {
		t.Errorf("got %+v and %+v; errors %v, %v, %v, %v", status, log, err, statusErr, auditErr, askErr)
	}
}

func TestAMistypedWriteMovesNothing(t *testing.T) {
	t.Parallel()
	g := startSandboxed(t, t.TempDir())
	const withdraw = "withdraw --pix-key ana@example.com "
	for line, word := range map[string]string{
		withdraw + "--amount 10":                           `"id"`,
		withdraw + "--amount 10 --id=":                     "--id is empty",
		withdraw + "--id a --amount 1.234":                 "ambiguous",
		withdraw + "--id a --amount 1 234,56":              "234,56",
		withdraw + "--id a --amount 10,005,1":              "amount",
		withdraw + "--id a --amount -5":                    "negative",
		withdraw + "--id a --amount 0":                     "zero",
		withdraw + "--id a --amount 1 --amount 2":          "twice",
		withdraw + "--id a --amount 1 --wallet=":           "--wallet is empty",
		withdraw + "--id a --amount 1 --metadata [1]":      "JSON object",
		withdraw + "--id ana@example.com --amount 1":       "externalId",
		"withdraw --id a --amount 1 --pix-key 11987654321": "state its type",
		"deposit --id a --amount 1 --expires-in 500ms":     "whole seconds",
		"refund --amount 1 --end-to-end-id E1":             `"id"`,
		"transfer --amount 1 --from @business --to ana":    `"id"`,
		"cancel":                 `"id"`,
		"list --from 31/01/2027": "2027-01-31",
	} {
		g.remote(line).exits(2, word)
	}
	g.remote(withdraw+"--id a --amount 1", "--key", "wrong").exits(1)
	if stored := listAll[payment.Operation](g, "/v1/operations"); len(stored) > 0 {
		t.Errorf("stored %+v", stored)
	}
}

func TestAnUnknownOutcomeSaysToRepeat(t *testing.T) {
	t.Parallel()
	g := startSandboxed(t, t.TempDir())
	target, _ := url.Parse(g.url)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(httptest.NewRecorder(), r)
		http.Error(w, "the proxy lost the reply", http.StatusBadRequest)
	}))
	defer proxy.Close()
	const withdraw = "withdraw --id payout --amount 10 --pix-key ana@example.com --wait 1m"
	var report struct{ OutcomeUnknown bool }
	if g.remote(withdraw, "--url", proxy.URL, "--json").exits(1, "unknown", "same id").decode(&report); !report.OutcomeUnknown {
		t.Error("the JSON does not say that the outcome is unknown")
	}
	if g.remote(withdraw).exits(0, "already stored", "SUCCEEDED"); len(g.movements()) != 1 {
		t.Errorf("the sandbox moved %+v", g.movements())
	}
	g.kill()
	g.remote(withdraw, "--retry-for", "0").exits(1, "unknown", "same id")
}

// A stand-in for the gateway puts escapes in every text field, which no one provider could.
func TestTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	const text = "\x1b[2J\u009b31m\r\n\t\u202e\x7f\U000e0041"
	op := payment.Operation{ExternalID: "a", Kind: text, Status: payment.Pending, Stage: text, Wallet: text, PixKey: text, Description: text, ApprovedBy: text,
		Approval: &payment.Approval{Reason: text},
		Metadata: json.RawMessage("{\"a\":\"\u009b\"}"), BRCode: text, EndToEndID: text, Failure: &payment.Failure{Code: text, Message: text, ProviderCode: text}}
	found := payment.Case{ID: text, Type: text, Advice: text, Evidence: text, Operation: &op, Movement: &payment.Movement{EndToEndID: text, Wallet: text},
		Resolution: &payment.Resolution{By: text, ResolveRequest: payment.ResolveRequest{Reason: text}}}
	page := func(item any) any { return map[string]any{"data": []any{item}, "next": text} }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, ok := map[string]any{
			"/v1/deposits": op, "/v1/operations/a": op, "/v1/operations": page(op), "/v1/cases": page(found), "/v1/cases/a": found,
			"/v1/operations/a/timeline": page(payment.Step{Code: text, Detail: text}), "/v1/events": page(payment.Event{Type: text, Case: &found}),
			"/v1/operations/a/approve": op, "/v1/status": client.Status{RecoveryCause: text, Providers: []client.ProviderStatus{{Name: text}}},
			"/v1/wallets/a": payment.Wallet{ID: "a"}, "/v1/wallets/a/entries": page(payment.Entry{Counterparty: text, ExternalID: text}),
		}[r.URL.Path]
		if !ok {
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(http.StatusConflict)
			reply = map[string]any{"status": http.StatusConflict, "code": payment.TooLate, "detail": text}
		}
		_ = json.NewEncoder(w).Encode(reply)
	}))
	defer server.Close()
	for _, line := range []string{"deposit --id a --amount 1", "get a", "list", "wallet a", "events", "cases", "cases a", "cancel --id a",
		"approve --id a --reason why", "status"} {
		for _, format := range []string{"--json=false", "--json"} {
			ran := run(t, t.TempDir(), append(strings.Fields(line), format, "--url", server.URL, "--key", "any")...)
			printed := ran.stdout + ran.stderr
			if !strings.Contains(printed, `\u009b31m`) || strings.ContainsFunc(printed, func(c rune) bool { return c != '\n' && !unicode.IsGraphic(c) }) {
				t.Errorf("%s %s printed %q", line, format, printed)
			}
			var decoded payment.Operation
			if line == "get a" && format == "--json" && (json.Unmarshal([]byte(ran.stdout), &decoded) != nil || decoded.Description != text) {
				t.Errorf("the JSON changed the text to %q", decoded.Description)
			}
		}
	}
}

func TestFollowingEventsOutlastsARestore(t *testing.T) {
	t.Parallel()
	g := startGateway(t, "", startBank(t, "lbpay"))
	transfer := func(id string) {
		g.create("transfers", payment.TransferRequest{ExternalID: id, From: payment.Business, To: "ana", Amount: 1})
	}
	transfer("kept")
	g.run("backup", "backup.db").exits(0)
	follower := newProcess(t, g.dir, "events", "--follow", "--json", "--url", g.url, "--key", g.key, "--retry-for", "0")
	follower.start()
	sees := func(id string) {
		transfer(id)
		eventually(t, "the event of "+id, func() bool { return strings.Contains(follower.stdout.String(), `"`+id+`"`) })
	}
	sees("lost")
	g.kill()
	g.run("restore", "backup.db").exits(0)
	g.start()
	sees("new")
	follower.stop()
	var ids []string
	for line := range strings.Lines(follower.stdout.String()) {
		var event payment.Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatal(err)
		}
		ids = append(ids, event.Operation.ExternalID)
	}
	if !slices.Equal(ids, []string{"kept", "lost", "kept", "new"}) || !strings.Contains(follower.logs.String(), "restored") {
		t.Errorf("followed %q, and said %s", ids, follower.logs.String())
	}
}
