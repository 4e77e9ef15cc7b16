package lbpay_test

import (
	"fmt"
	"io"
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

const keyText = "7b0d1c52-3f0e-4a55-9a53-0c6f1f1b7e21"

var (
	key        = uuid.MustParse(keyText)
	withdrawal = provider.Order{
		Kind: payment.Withdrawal, Key: key, Amount: 1999, PixKey: pix.Key{Type: pix.KeyEmail, Value: "seller@example.com"},
	}
)

func config(url string) lbpay.Config {
	return lbpay.Config{
		URL: url, ClientID: "shop", ClientSecret: "hunter2",
		WebhookUser: "lbpay", WebhookPassword: "sesame", PixKey: "shop@example.com",
	}
}

func mustNew(t testing.TB, config lbpay.Config) *lbpay.Adapter {
	t.Helper()
	adapter, err := lbpay.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return adapter
}

// answering gives an adapter whose provider always answers alike, and the last request that it got.
func answering(t *testing.T, status int, body string) (*lbpay.Adapter, func() string) {
	requests := make(chan string, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/oauth2/token" {
			if r.ParseMultipartForm(1<<10) == nil && r.FormValue("client_secret") == "hunter2" {
				fmt.Fprint(w, `{"access_token":"bearer-1","expires_in":3600}`)
			}
			return
		}
		sent, _ := io.ReadAll(r.Body)
		requests <- strings.TrimSpace(r.Method + " " + r.RequestURI + " " + string(sent))
		w.WriteHeader(status)
		fmt.Fprint(w, strings.ReplaceAll(body, "KEY", keyText))
	}))
	t.Cleanup(server.Close)
	return mustNew(t, config(server.URL)), func() string { return strings.ReplaceAll(<-requests, keyText, "KEY") }
}

func TestRequests(t *testing.T) {
	adapter, last := answering(t, 200, "{}")
	checked := withdrawal
	checked.TaxID, checked.Description = "52998224725", "Order 7"
	for _, test := range []struct {
		order        provider.Order
		send, lookup string
	}{
		{
			checked,
			`POST /v1/pix/withdraw {"externalId":"KEY","amount":1999,"pixKey":"seller@example.com","taxId":"52998224725","description":"Order 7"}`,
			"GET /v1/pix/withdraw/KEY",
		},
		{
			provider.Order{Kind: payment.Deposit, Key: key, Amount: 5, ExpiresIn: time.Hour},
			`POST /v1/pix/deposit/immediate-charge {"externalId":"KEY","amount":5,"expiresIn":3600}`,
			"GET /v1/pix/deposit/KEY",
		},
		{
			provider.Order{Kind: payment.Refund, Key: key, Amount: 5, Original: "E1", Description: "Order 7"},
			`POST /v1/pix/refund {"externalId":"KEY","amount":5,"endToEndId":"E1"}`,
			"GET /v1/pix/refund/KEY",
		},
	} {
		adapter.Send(t.Context(), test.order)
		adapter.Lookup(t.Context(), test.order)
		if send, lookup := last(), last(); send != test.send || lookup != test.lookup {
			t.Errorf("got\n%s\n%s", send, lookup)
		}
	}
	if err := adapter.RegisterWebhook(t.Context(), "https://shop.example/webhooks/main"); err != nil {
		t.Fatal(err)
	}
	want := `PUT /v1/webhook/shop@example.com {"url":"https://shop.example/webhooks/main","username":"lbpay","password":"sesame"}`
	if got := last(); got != want {
		t.Errorf("got %s", got)
	}
}

func TestOutcomes(t *testing.T) {
	const unclear, unreadable = provider.Unclear, provider.Unreadable
	for _, test := range []struct {
		status       int
		body         string
		send, lookup provider.Outcome
	}{
		{202, `{"externalId":"KEY","status":"pending"}`, provider.Found, provider.Found},
		{400, `{"code":"INVALID_REQUEST"}`, provider.Refused, unclear},
		{422, `{"code":"INVALID_PIX_\u004bEY"}`, provider.Refused, unclear},
		{422, `{"code":"INSUFFICIENT_BALANCE"}`, provider.NoBalance, unclear},
		{401, `{"code":"UNAUTHORIZED"}`, provider.Unavailable, provider.Unavailable},
		{429, `{"code":"RATE_LIMITED"}`, provider.Unavailable, provider.Unavailable},
		{404, `{"code":"NOT_FOUND"}`, unclear, provider.NoSuchKey},
		{404, `404 page not found`, unclear, unclear},
		{400, `{"code":"SOMETHING_NEW"}`, unclear, unclear},
		{500, `{"code":"INVALID_REQUEST"}`, unclear, unclear},
		{503, `{"code":"NOT_FOUND"}`, unclear, unclear},
		{503, `{"externalId":"KEY","status":"failed"}`, unclear, unclear},
		{200, `<html>hunter2 bearer-1</html>`, unclear, unclear},
		{200, `{"externalId":"KEY","status":"failed"`, unclear, unclear},
		{200, `{"status":"failed"}`, unclear, unclear},
		{200, `{"externalId":"11111111-1111-4111-8111-111111111111","status":"failed"}`, unclear, unclear},
		{200, `{"externalId":"KEY","status":"reversed"}`, unclear, unclear},
		{200, `{"externalId":"KEY","status":"success","amount":19.99}`, unreadable, unreadable},
		{200, `{"externalId":"KEY","status":"success","amount":-1}`, unreadable, unreadable},
		{200, `{"externalId":"KEY","status":"success","refundId":"r1"}`, unreadable, unreadable},
	} {
		adapter, _ := answering(t, test.status, test.body)
		send, lookup := adapter.Send(t.Context(), withdrawal), adapter.Lookup(t.Context(), withdrawal)
		if send.Outcome != test.send || lookup.Outcome != test.lookup {
			t.Errorf("%d %s: send %d, lookup %d", test.status, test.body, send.Outcome, lookup.Outcome)
		}
		if strings.Contains(send.Detail, "hunter2") || strings.Contains(send.Detail, "bearer-1") {
			t.Errorf("a secret is in %q", send.Detail)
		}
	}
}

func TestRecordIsTheProvidersNotAnEchoOfTheOrder(t *testing.T) {
	for shown, want := range map[string]string{
		"Other@Example.com": "other@example.com", "52998224725": "52998224725", "s***@example.com": "", "": "",
	} {
		adapter, _ := answering(t, 200, `{"withdrawId":7,"externalId":"KEY","status":"success","amount":500,
			"pixKey":"`+shown+`","pixTransaction":{"endToEndId":"E1"}}`)
		got := adapter.Send(t.Context(), withdrawal).Record
		if !reflect.DeepEqual(got, &provider.Record{Kind: payment.Withdrawal, State: provider.Paid, Amount: 500, PixKey: want, EndToEndID: "E1"}) {
			t.Errorf("%q: got %+v", shown, got)
		}
	}
}

func TestBalance(t *testing.T) {
	adapter, _ := answering(t, 200, `{"available":-250}`)
	if got, err := adapter.Balance(t.Context()); got != -250 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
	for _, body := range []string{`{}`, `{"available":2.5}`, `<html>`} {
		adapter, _ := answering(t, 200, body)
		if got, err := adapter.Balance(t.Context()); err == nil {
			t.Errorf("%s was read as %d", body, got)
		}
	}
}

func TestConfigErrorsNameTheSetting(t *testing.T) {
	for setting, spoil := range map[string]func(*lbpay.Config){
		"url":              func(c *lbpay.Config) { c.URL = "http://api.example.com" },
		"client_id":        func(c *lbpay.Config) { c.ClientID = "" },
		"client_secret":    func(c *lbpay.Config) { c.ClientSecret = "" },
		"webhook_password": func(c *lbpay.Config) { c.WebhookPassword = "" },
		"webhook_user":     func(c *lbpay.Config) { c.WebhookUser = "a:b" },
	} {
		spoilt := config("https://api.example.com")
		spoil(&spoilt)
		if _, err := lbpay.New(spoilt); err == nil || !strings.Contains(err.Error(), setting) {
			t.Errorf("%s: %v", setting, err)
		}
	}
}

func TestOnlySandboxesAreNotLive(t *testing.T) {
	for url, live := range map[string]bool{
		"http://127.0.0.1:1": false, "https://API.sdb.lbpay.com.br/": false,
		"https://api.sdb.lbpay.com.br.example.com": true, "https://api.example.com": true,
	} {
		settings := config(url)
		settings.WebhookPassword = "long-enough-for-a-live-account"
		if traits := mustNew(t, settings).Traits(); traits.Live != live || !traits.Assumed {
			t.Errorf("%s: %+v", url, traits)
		}
	}
}
