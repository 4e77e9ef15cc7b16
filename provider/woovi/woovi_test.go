package woovi_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestConfigErrorsNameTheSetting(t *testing.T) {
	for _, test := range []struct {
		setting string
		spoil   func(*woovi.Config)
	}{
		{"url", func(c *woovi.Config) { c.URL = "" }},
		{"url", func(c *woovi.Config) { c.URL = "http://woovi.invalid" }},
		{"app_id", func(c *woovi.Config) { c.AppID = "" }},
		{"app_id", func(c *woovi.Config) { c.AppID = "Bearer hush" }},
		{"app_id", func(c *woovi.Config) { c.AppID = "hush\n" }},
		{"account_id", func(c *woovi.Config) { c.AccountID = "" }},
		{"account_id", func(c *woovi.Config) { c.AccountID = " 1" }},
		{"webhook_secret", func(c *woovi.Config) { c.WebhookSecret = "hush" }},
		{"webhook_secret", func(c *woovi.Config) { c.WebhookSecret = secret + "hush\n" }},
		{"webhook_secret", func(c *woovi.Config) { c.AppID = secret }},
		{"webhook_public_key", func(c *woovi.Config) { c.WebhookPublicKey = "key.pem" }},
	} {
		config := configFor("https://woovi.invalid")
		test.spoil(&config)
		_, err := woovi.New(config)
		if err == nil || !strings.HasPrefix(err.Error(), test.setting+" ") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%+v: got %v, want an error about %s that quotes no secret", config, err, test.setting)
		}
	}
}

func TestTraits(t *testing.T) {
	for url, live := range map[string]bool{
		"https://api.woovi.com": true, "https://api.openpix.com.br": true, "https://api.woovi-sandbox.com.invalid": true,
		"https://API.woovi-sandbox.com/": false, "http://127.0.0.1:1": false,
	} {
		config := configFor(url)
		before := must(woovi.New(config)).Traits()
		config.AppID = "rotated"
		after := must(woovi.New(config)).Traits()
		config.AccountID = "another"
		if before.Live != live || before != after || must(woovi.New(config)).Traits().Account == before.Account {
			t.Errorf("%s: %+v, then %+v", url, before, after)
		}
	}
}

func paymentIn(status string) string {
	return `{"payment":{"correlationID":"KEY","value":100,"destinationAlias":"seller@example.com","status":"` + status + `"}`
}

var (
	draft     = paymentIn("CREATED") + `}`
	approved  = paymentIn("APPROVED") + `}`
	confirmed = paymentIn("CONFIRMED") + `,"transaction":{"endToEndId":"E1"}}`
	duplicate = `400 {"error":"Já existe um pagamento com o correlationID fornecido"}`
	notFound  = `400 {"error":"whatever it says"}`
)

const (
	create  = "POST /payment"
	approve = "POST /payment/approve"
	get     = "GET /payment/KEY"
)

func TestPayoutIsApprovedOnlyAsOrdered(t *testing.T) {
	for name, test := range map[string]struct {
		replies  script
		want     string
		approves bool
	}{
		"new":                    {script{create: draft, approve: approved}, "found KEY withdrawal in_progress 1.00", true},
		"left as a draft":        {script{create: duplicate, get: draft, approve: confirmed}, "found KEY withdrawal paid 1.00 E1", true},
		"already approved":       {script{create: duplicate, get: approved}, "found KEY withdrawal in_progress 1.00", false},
		"duplicate, not visible": {script{create: duplicate, get: notFound}, "duplicate", false},
		"another amount's draft": {script{create: duplicate, get: strings.Replace(draft, "100", "900", 1)}, "found KEY withdrawal draft 9.00", false},
		"another payee's draft":  {script{create: duplicate, get: strings.Replace(draft, "seller", "thief", 1)}, "found KEY withdrawal draft 1.00", false},
		"another key's reply":    {script{create: strings.Replace(draft, "KEY", "other", 1)}, "unclear", false},
		"unknown status":         {script{create: paymentIn("SCHEDULED") + `}`}, "unreadable KEY", false},
		"approval refused":       {script{create: draft, approve: `400 {"error":"Valor inválido"}`}, "unclear", true},
		"approved by another":    {script{create: draft, approve: `400 {"error":"correlationID already approved"}`}, "unclear", true},
		"no funds, in English":   {script{create: draft, approve: `400 {"error":"You do not have enough balance to make this payment"}`}, "no_balance", true},
		"no right to approve":    {script{create: draft, approve: `403 {"error":"no scope"}`}, "unavailable", true},
		"payouts not enabled":    {script{create: `400 {"error":"Your account does not have the permission to use this endpoint"}`}, "unavailable", false},
		"unknown Pix key":        {script{create: `404 {"error":"x","errorCode":"PIX_KEY_INFO_NOT_FOUND"}`}, "refused PIX_KEY_INFO_NOT_FOUND", false},
		"some other 404":         {script{create: `404 {"error":"Not found"}`}, "unclear", false},
		"empty key bucket":       {script{create: `429 {"error":"x","errorCode":"TOO_MANY_REQUESTS"}`}, "unavailable TOO_MANY_REQUESTS", false},
	} {
		m := newMock(t, test.replies)
		got := tell(m.Send(t.Context(), orderOf(payment.Withdrawal)))
		if got != test.want || strings.Contains(m.called(), approve) != test.approves {
			t.Errorf("%s: got %q after %s, want %q", name, got, m.called(), test.want)
		}
	}
}

func TestAMishapDoesNotRefuseARefund(t *testing.T) {
	for text, want := range map[string]string{
		"Timeout ao contatar o banco": "unclear", "Erro interno": "unclear", "Internal server error": "unclear",
		"Ocorreu um erro inesperado": "unclear", "read ECONNRESET": "unclear", "Valor maior que o da transação": "refused",
	} {
		m := newMock(t, script{"POST /refund": `400 {"error":"` + text + `"}`})
		if got := tell(m.Send(t.Context(), orderOf(payment.Refund))); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestPayeeCheckIsNeverSilentlyDropped(t *testing.T) {
	m, order := newMock(t, nil), orderOf(payment.Withdrawal)
	order.TaxID = "12345678909"
	if got := tell(m.Send(t.Context(), order)); got != "refused" || m.called() != "" {
		t.Errorf("got %q after %q", got, m.called())
	}
}

func TestLookup(t *testing.T) {
	const (
		list      = "GET /payment"
		completed = `{"charge":{"correlationID":"KEY","value":100,"status":"COMPLETED"}}`
		itsPix    = `{"type":"PAYMENT","value":7,"endToEndId":"E1","charge":{"correlationID":"KEY"}}`
		bare      = `{"pixTransactionRefund":{"correlationID":"KEY","value":100,"returnIdentification":"D1"}}`
	)
	other := strings.Replace(confirmed, "KEY", strings.ToUpper(keyText), 1)
	for name, test := range map[string]struct {
		kind    payment.Kind
		replies script
		want    string
	}{
		"absent from the list":     {payment.Withdrawal, script{get: notFound, list: lastPage("payments", other, `7`)}, "no_such_key"},
		"a 404 is no different":    {payment.Withdrawal, script{get: `404 {}`, list: lastPage("payments")}, "no_such_key"},
		"an error, but listed":     {payment.Withdrawal, script{get: notFound, list: lastPage("payments", other, confirmed)}, "found KEY withdrawal paid 1.00 E1"},
		"listed, but unreadable":   {payment.Withdrawal, script{get: notFound, list: lastPage("payments", strings.Replace(draft, "100", `"1,00"`, 1))}, "unreadable KEY"},
		"listed in another shape":  {payment.Withdrawal, script{get: notFound, list: lastPage("payments", `{"correlationID": "KEY"}`)}, "unreadable KEY"},
		"the list fails":           {payment.Withdrawal, script{get: notFound, list: notFound}, "unclear"},
		"no scope for the list":    {payment.Withdrawal, script{get: notFound, list: `403 {}`}, "unavailable"},
		"a list with no end":       {payment.Withdrawal, script{get: notFound, list: `{"payments":[]}`}, "unclear"},
		"a list with no rows":      {payment.Withdrawal, script{get: notFound, list: `{"pageInfo":{"hasNextPage":false},"payments":null}`}, "unclear"},
		"a list with errors":       {payment.Withdrawal, script{get: notFound, list: `{"pageInfo":{"hasNextPage":false,"errors":[{}]},"payments":[]}`}, "unclear"},
		"paid with no id":          {payment.Withdrawal, script{get: paymentIn("CONFIRMED") + `}`}, "unreadable KEY"},
		"denied":                   {payment.Withdrawal, script{get: paymentIn("DENIED") + `}`}, "found DENIED KEY withdrawal failed 1.00"},
		"failed at the bank":       {payment.Withdrawal, script{get: paymentIn("FAILED") + `,"transaction":{"providerRejectedReason":"AC06 - Conta"}}`}, "found AC06 KEY withdrawal failed 1.00"},
		"a charge's own Pix":       {payment.Deposit, script{"GET /charge/KEY": completed, "GET /transaction?charge": lastPage("transactions", itsPix, strings.Replace(itsPix, "KEY", "x", 1))}, "found KEY deposit paid 1.00 in 0.07 E1"},
		"completed, with no Pix":   {payment.Deposit, script{"GET /charge/KEY": completed, "GET /transaction?charge": lastPage("transactions")}, "found KEY deposit paid 1.00"},
		"refund with no status":    {payment.Refund, script{"GET /refund/KEY": bare, "GET /transaction/D1": `{"transaction":{"endToEndId":"D1","status":"CONFIRMED"}}`}, "found KEY refund paid 1.00 D1"},
		"nor has its transaction":  {payment.Refund, script{"GET /refund/KEY": bare, "GET /transaction/D1": `{"transaction":{"endToEndId":"D1"}}`}, "found KEY refund in_progress 1.00 D1"},
		"refunded, with no return": {payment.Refund, script{"GET /refund/KEY": `{"refund":{"correlationID":"KEY","value":100,"status":"REFUNDED"}}`}, "found KEY refund in_progress 1.00"},
	} {
		if got := tell(newMock(t, test.replies).Lookup(t.Context(), orderOf(test.kind))); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestLookupSearchesByTheProvidersClock(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		theirs := func() time.Time { return time.Now().Add(skew) }
		s := newSandbox(t, sandbox.Options{Now: theirs})
		adapter := must(woovi.New(configFor(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", theirs().UTC().Format(http.TimeFormat))
			if strings.HasSuffix(r.URL.Path, keyText) {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			s.ServeHTTP(w, r)
		})))))
		order := orderOf(payment.Withdrawal)
		sent := tell(adapter.Send(t.Context(), order))
		if got := tell(adapter.Lookup(t.Context(), order)); got != sent || !strings.Contains(got, "paid") {
			t.Errorf("skew %s: sent %q, found %q", skew, sent, got)
		}
	}
}

func TestShortChargeGetsWoovisMinimum(t *testing.T) {
	s, order := newSandbox(t, sandbox.Options{}), orderOf(payment.Deposit)
	order.ExpiresIn = time.Second
	seen := must(woovi.New(configFor(serve(t, s)))).Send(t.Context(), order)
	held, _ := s.Books().Lookup(books.Charge, keyText)
	if held.ExpiresIn != 5*time.Minute || seen.Record == nil || held.ExpiresAt.Sub(seen.Record.ExpiresAt).Abs() > time.Millisecond {
		t.Errorf("the provider holds %+v, and we saw %+v", held, seen)
	}
}

func TestEchoedSecretsAreBlanked(t *testing.T) {
	config := configFor(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": r.Header.Get("Authorization") + " " + secret})
	})))
	config.AppID = "the-app-id"
	adapter := must(woovi.New(config))
	_, err := adapter.Balance(t.Context())
	for _, text := range []string{
		adapter.Send(t.Context(), orderOf(payment.Deposit)).Detail, adapter.Lookup(t.Context(), orderOf(payment.Deposit)).Detail,
		err.Error(), adapter.RegisterWebhook(t.Context(), "https://gateway.invalid/webhooks/main").Error(),
	} {
		if !strings.Contains(text, "[secret]") || strings.Contains(text, config.AppID) || strings.Contains(text, secret) {
			t.Error(text)
		}
	}
}
