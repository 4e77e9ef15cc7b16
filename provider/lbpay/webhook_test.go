package lbpay_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/lbpay"
)

const chargePaid = `{"pixChargePaid":{"chargeId":"c1","externalId":"` + keyText + `","status":"paid","amount":1999,
	"paidAt":"2027-01-04T09:00:00-03:00","debtor":{"taxId":"52998224725"},"pixTransaction":{"endToEndId":"E1"},"new":1}}`

func callback(user, password string) *http.Request {
	request := httptest.NewRequest(http.MethodPost, "/webhooks/main", nil)
	request.SetBasicAuth(user, password)
	return request
}

func TestWebhookNeedsItsCredentials(t *testing.T) {
	open := config("http://127.0.0.1:1")
	guarded := mustNew(t, open)
	open.WebhookUser, open.WebhookPassword = "", ""
	bare := httptest.NewRequest(http.MethodPost, "/webhooks/main", nil)
	for _, request := range []*http.Request{bare, callback("", ""), callback("lbpay", "wrong"), callback("wrong", "sesame")} {
		for _, reader := range []provider.WebhookReader{guarded, mustNew(t, open)} {
			if got, err := reader.ReadWebhook(request, []byte(chargePaid)); !errors.Is(err, provider.ErrUnauthenticated) || got != nil {
				t.Errorf("%v: got %v, %v", request.Header, got, err)
			}
		}
	}
}

func TestWebhookTranslation(t *testing.T) {
	type observations = []provider.Observation
	paidAt := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	credit := func(chargeID string) []provider.Movement {
		return []provider.Movement{
			{EndToEndID: "E1", Direction: payment.In, Amount: 1999, Payer: "52998224725", ChargeID: chargeID, At: paidAt},
		}
	}
	unreadable := observations{{Outcome: provider.Unreadable, Key: key}}
	edited := func(from, to string) string { return strings.Replace(chargePaid, from, to, 1) }
	adapter := mustNew(t, config("http://127.0.0.1:1"))
	for body, want := range map[string]observations{
		chargePaid: {{
			Outcome: provider.Found, Key: key, Movements: credit(keyText),
			Record: &provider.Record{Kind: payment.Deposit, State: provider.Paid, At: paidAt},
		}},
		edited(keyText, "order-7"):                {{Outcome: provider.Found, Movements: credit("order-7")}},
		edited(keyText, strings.ToUpper(keyText)): {{Outcome: provider.Found, Movements: credit(strings.ToUpper(keyText))}},
		`{"pixWithdrawFailed":{"externalId":"` + keyText + `","status":"failed","amount":5,"errorCode":"AC03"}}`: {{
			Outcome: provider.Found, Key: key, Code: "AC03",
			Record: &provider.Record{Kind: payment.Withdrawal, State: provider.Failed, Amount: 5},
		}},
		`{"pixWithdrawSuccess":{"status":"success","amount":5,"pixTransaction":{"endToEndId":"E2"}}}`: {{
			Outcome: provider.Found, Movements: []provider.Movement{{EndToEndID: "E2", Direction: payment.Out, Amount: 5}},
		}},
		`{"pixChargeExpired":{"externalId":"order-7","status":"expired"}}`: nil,
		``:                                       nil,
		`{}`:                                     nil,
		`not JSON`:                               {{Outcome: provider.Unreadable}},
		edited("pixChargePaid", "pixChargeHeld"): unreadable,
		edited("pixChargePaid", "pixChargeExpired"): unreadable,
		edited(`"paid"`, `"pending"`):               unreadable,
		edited(`"E1"`, `""`):                        unreadable,
		edited(`"E1"`, `"E 1"`):                     unreadable,
		edited("1999", "0"):                         {{Outcome: provider.Mentioned, Key: key}},
		edited("1999", "null"):                      unreadable,
		edited("1999", "19.99"):                     unreadable,
		edited("1999", "1e2"):                       unreadable,
		edited("1999", `"1999"`):                    unreadable,
		edited("1999", "1000000000000"):             unreadable,
	} {
		got, err := adapter.ReadWebhook(callback("lbpay", "sesame"), []byte(body))
		for i := range got {
			if !strings.Contains(got[i].Detail, body) {
				t.Errorf("the message is not kept in %q", got[i].Detail)
			}
			got[i].Detail = ""
		}
		if err != nil || len(got) != len(want) || (len(got) > 0 && !reflect.DeepEqual(got, want)) {
			t.Errorf("%s: got %+v, %v", body, got, err)
		}
	}
}

func FuzzReadWebhook(f *testing.F) {
	f.Add([]byte(chargePaid))
	f.Add([]byte(`{"pixRefundSuccess":{"refundId":1,"status":"success","amount":5,"pixTransaction":{"endToEndId":"D2"}}}`))
	f.Add([]byte(`{"pixWithdrawFailed":{"externalId":"` + keyText + `","status":"failed"},"at":1}`))
	adapter, request := mustNew(f, config("http://127.0.0.1:1")), callback("lbpay", "sesame")
	f.Fuzz(func(t *testing.T, body []byte) {
		observations, err := adapter.ReadWebhook(request, body)
		if err != nil {
			t.Fatal(err)
		}
		var events map[string]any
		wellFormed := json.Unmarshal(body, &events) == nil
		for _, seen := range observations {
			if (seen.Record != nil || seen.Movements != nil) && (!wellFormed || seen.Outcome != provider.Found) {
				t.Fatalf("evidence from a malformed body: %+v", seen)
			}
			if seen.Record != nil && seen.Key == uuid.Nil {
				t.Fatalf("a record with no key: %+v", seen)
			}
			for _, moved := range seen.Movements {
				_, err := pix.ParseEndToEndID(string(moved.EndToEndID))
				if err != nil || moved.Amount <= 0 || moved.Amount > pix.MaxAmount ||
					(moved.Direction == payment.In && events["pixChargePaid"] == nil) {
					t.Fatalf("a bad movement: %+v", moved)
				}
			}
		}
	})
}

func TestALiveAccountNeedsALongWebhookPassword(t *testing.T) {
	for _, test := range []struct {
		url, password string
		refused       bool
	}{
		{"https://lbpay.invalid", "sandbox", true},
		{"https://lbpay.invalid", "sixteen-letters!", false},
		{"https://api.sdb.lbpay.com.br", "sandbox", false},
	} {
		_, err := lbpay.New(lbpay.Config{URL: test.url, ClientID: "a", ClientSecret: "b", WebhookUser: "c", WebhookPassword: test.password})
		if (err != nil) != test.refused {
			t.Errorf("%+v: %v", test, err)
		}
	}
}
