package woovi_test

import (
	"strings"
	"testing"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestOnlyATestDatabaseSeesATestAccountsMoney(t *testing.T) {
	for _, test := range []struct{ live, testAccount bool }{{true, true}, {true, false}, {false, true}} {
		var received inbox
		s := newSandbox(t, sandbox.Options{Webhook: strings.Replace(serve(t, &received), "//", "//woovi:"+secret+"@", 1)})
		if test.testAccount {
			must(0, s.SetQuirks(sandbox.TestAccount))
		}
		adapter := must(woovi.New(configFor(serve(t, s))))
		if test.live {
			adapter.PretendLive()
		}
		isCredited := !test.live || !test.testAccount
		made := adapter.Send(t.Context(), orderOf(payment.Deposit))
		if (made.Record != nil) != isCredited || strings.Contains(made.Detail, "test account") == isCredited {
			t.Errorf("%+v: the charge gave %+v", test, made)
		}
		paid := must(s.Books().PayCharge(keyText, books.Payment{}))
		must(0, s.Flush(t.Context()))
		requests, bodies := received.take()
		listed, _ := listAll(t, adapter, today())
		for source, seen := range map[string][]provider.Observation{
			"Lookup": {adapter.Lookup(t.Context(), orderOf(payment.Deposit))}, "List": listed,
			"FindPix":     adapter.FindPix(t.Context(), paid.EndToEndID),
			"ReadWebhook": must(adapter.ReadWebhook(requests[0], bodies[0])),
		} {
			if strings.Contains(tell(seen...), "in 1.00") != isCredited {
				t.Errorf("%+v: %s gave %q", test, source, tell(seen...))
			}
		}
	}
}

func TestATestAccountIsKnownByEachSignAlone(t *testing.T) {
	for account, want := range map[string]string{
		`{"accountId":"sandbox","environment":"TESTING"}`:    "unreadable KEY",
		`{"environment":"TESTING"}`:                          "mentioned KEY",
		`{"accountId":"sandbox","environment":"PRODUCTION"}`: "found KEY in 1.00 E1",
	} {
		body := event("OPENPIX:CHARGE_COMPLETED", ofCharge, pixIn, `"account":`+account)
		body = strings.Replace(body, ourAccount+",", "", 1)
		adapter := must(woovi.New(configFor("https://woovi.invalid")))
		if got := tell(must(adapter.ReadWebhook(webhookRequest("Authorization", secret), []byte(body)))...); got != want {
			t.Errorf("%s: got %q, want %q", account, got, want)
		}
	}
	// The listed row has no brCode, so only its charge can tell.
	for brCode, want := range map[string]string{
		"https://woovi.invalid/testing":              "",
		"000201woovi.invalid/api/testaccount/qr/v1/": "",
		"000201woovi.invalid/qr/v2/cob/":             "found KEY in 1.00 E1",
	} {
		m := newMock(t, script{
			"GET /transaction": lastPage("transactions", line("PAYMENT", "E1", ofCharge)),
			"GET /payment":     lastPage("payments"),
			"GET /charge/KEY":  `{"charge":{"correlationID":"KEY","brCode":"` + brCode + `"}}`,
		})
		m.PretendLive()
		if seen, err := listAll(t, m, today()); tell(seen...) != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q and %v", brCode, tell(seen...), err)
		}
	}
}
