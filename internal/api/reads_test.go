package api

import (
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
)

func TestListFiltersAndPages(t *testing.T) {
	r := newRig(t)
	r.do(core.Pause{})
	r.post("/v1/transfers", transfer("a", "ana", 5000)).is(201)
	middle := r.post("/v1/withdrawals", withdrawal("b", `"wallet":"ana"`)).operation().CreatedAt.Format(time.RFC3339Nano)
	r.post("/v1/withdrawals", withdrawal("c", `"wallet":"bia"`)).is(201)
	inBatch := must(r.store.Secret().Withdrawal(payment.WithdrawalRequest{ExternalID: "d", Amount: 1, PixKey: payee}))
	inBatch.Batch = "march"
	r.do(inBatch)

	for query, want := range map[string]string{
		"": "dcba", "kind=transfer": "a", "status=FAILED": "c", "stage=queued": "db", "wallet=ana": "ba", "provider=main": "dcb",
		"provider=other": "", "batch=march": "d", "from=" + middle: "dcb", "to=" + middle: "a", "kind=withdrawal&wallet=ana&status=PENDING": "b",
		"from=2000-01-01T00:00:00%2B03:00": "dcba", "to=1970-01-01T00:00:00Z": "",
	} {
		for _, limit := range []string{"1", "3", "1000"} {
			var got string
			for page := (payment.Page[payment.Operation]{}); ; {
				page = list[payment.Operation](r.get("/v1/operations?limit=" + limit + "&after=" + page.Next + "&" + query))
				for _, op := range page.Data {
					got += op.ExternalID
				}
				if page.Next == "" {
					break
				}
			}
			equal(t, query, got, want)
		}
	}

	status := parse[GatewayStatus](r.get("/v1/status").is(200))
	if !status.Paused || status.Recovering || status.Version != "test" || status.Providers[0] != (ProviderStatus{Name: "main", OpenOperations: 2, OpenOut: 1001}) {
		t.Errorf("got %+v", status)
	}
	r.do(core.Recover{})
	equal(t, "recovering", parse[GatewayStatus](r.get("/v1/status")).Recovering, true)
}

func TestBadQueriesNameTheirParameter(t *testing.T) {
	r := newRig(t)
	for path, field := range map[string]string{
		"operations?kind=payout": "kind", "operations?status=pending": "status", "operations?stage=x": "stage", "operations?Kind=deposit": "Kind",
		"operations?kind=deposit&kind=refund": "kind", "operations?wallet=": "wallet", "operations?wallet=a%00": "wallet", "operations?batch=%ff": "batch",
		"operations?provider=a+b": "provider", "operations?from=2027-01-01": "from", "operations?to=now": "to", "operations?a=%zz": "query",
		"operations?from=2027-01-02T00:00:00Z&to=2027-01-01T00:00:00Z": "to", "operations?limit=0": "limit", "operations?limit=1001": "limit",
		"operations?limit=1.5": "limit", "operations?after=x": "after", "operations/x?wait=10": "wait", "operations/x?wait=-1s": "wait",
		"events?after=7": "after", "events?wait=": "wait", "cases?status=closed": "status", "status?x": "x", "wallets/a%20b": "id",
		"wallets/ana/entries?after=-1": "after", "operations?to=0001-01-01T00:00:00Z": "to",
	} {
		r.get("/v1/"+path).refused(400, payment.InvalidRequest, field)
	}
	r.post("/v1/withdrawals?dryRun=true", withdrawal("w")).refused(400, payment.InvalidRequest, "dryRun")
	r.storedNothing()
}

func TestWallets(t *testing.T) {
	r := newRig(t)
	r.post("/v1/transfers", transfer("t", "ana", 70)).is(201)
	equal(t, "unused", string(r.get("/v1/wallets/nobody").is(200).body), `{"id":"nobody","available":0,"held":0}`+"\n")
	equal(t, "no entries", string(r.get("/v1/wallets/nobody/entries").is(200).body), `{"data":[],"next":""}`+"\n")
	equal(t, "business", parse[payment.Wallet](r.get("/v1/wallets/%40business")).Available, -70)
	equal(t, "provider", parse[payment.Wallet](r.get("/v1/wallets/@provider:main").is(200)).ID, "@provider:main")
}

func TestEventFeed(t *testing.T) {
	r := newRig(t)
	empty := list[payment.Event](r.get("/v1/events?wait=1ms"))
	if len(empty.Data) != 0 || empty.Next == "" {
		t.Fatalf("got %+v", empty)
	}
	waited := make(chan reply)
	go func() { waited <- r.get("/v1/events?limit=1&wait=10m&after=" + empty.Next) }()
	r.post("/v1/transfers", transfer("t", "ana", 1)).is(201)
	first := list[payment.Event](<-waited)
	equal(t, "type", first.Data[0].Type, payment.TransferSucceeded)

	r.unmatched()
	rest := list[payment.Event](r.get("/v1/events?after=" + first.Next))
	if len(rest.Data) != 2 || rest.Data[0].Type != payment.PixUnmatched || rest.Data[1].Type != payment.CaseOpened {
		t.Errorf("got %+v", rest.Data)
	}
	equal(t, "next at the end", list[payment.Event](r.get("/v1/events?after="+rest.Next)).Next, rest.Next)

	rewound := newRig(t)
	rewound.post("/v1/transfers", transfer("other", "bia", 1)).is(201)
	for _, cursor := range []string{first.Next, rest.Next} {
		rewound.get("/v1/events?after="+cursor).refused(410, payment.CursorLost)
	}
}

func TestAskSettlesALostReplyAndOnlyAdminsSeeRawText(t *testing.T) {
	r := newRig(t)
	r.provider.Script(direct.Send, direct.LostReply)
	r.provider.Script(direct.Lookup, direct.LostReply)
	r.post("/v1/withdrawals", withdrawal("w")).is(201)
	r.until(func() bool { return r.get("/v1/operations/w").operation().Stage == payment.StageUnknown })
	r.until(func() bool {
		r.post("/v1/operations/w/ask", "").is(200)
		return r.get("/v1/operations/w?wait=20ms").is(200).operation().Status == payment.Succeeded
	})
	equal(t, "payouts", r.payouts(), 1)
	equal(t, "first step", list[payment.Step](r.get("/v1/operations/w/timeline")).Data[0].Type, payment.StepSent)

	r.webhook("/webhooks/main", "injected nonsense").is(200)
	id := list[payment.Case](r.get("/v1/cases")).Data[0].ID
	for _, role := range []access.Role{access.Read, access.Write, access.Admin} {
		for _, path := range []string{"/v1/operations/w/timeline", "/v1/cases", "/v1/cases/" + id, "/v1/events", "/v1/operations/w"} {
			shown := strings.Contains(string(r.as(role, "GET "+path, "").is(200).body), "injected")
			equal(t, string(role)+" sees raw text in "+path, shown, role == access.Admin && path != "/v1/events" && path != "/v1/operations/w")
		}
	}

	for _, request := range []string{"GET /v1/operations/x", "GET /v1/operations/x?wait=1m", "GET /v1/operations/x/timeline", "POST /v1/operations/x/ask"} {
		r.as(access.Write, request, "").refused(404, payment.NotFound)
	}
	r.post("/v1/transfers", transfer("t", "ana", 1)).is(201)
	r.post("/v1/operations/t/ask", "").refused(409, payment.Conflict)
}
