package woovi_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

const ourAccount = `"account":{"accountId":"sandbox"}`

func event(name string, parts ...string) string {
	return strings.ReplaceAll(`{"event":"`+name+`",`+ourAccount+`,`+strings.Join(parts, ",")+`}`, `KEY"`, keyText+`"`)
}

func inner(object string) string { return object[1 : len(object)-1] }

var (
	pixIn    = `"pix":` + line("PAYMENT", "E1")
	original = `"originalTransaction":{"endToEndId":"E0"}`
	webhooks = map[string]struct{ body, want string }{
		"charge paid":            {event("OPENPIX:CHARGE_COMPLETED", `"charge":{"correlationID":"KEY","value":900}`, pixIn), "found KEY in 1.00 E1"},
		"its other spelling":     {event("woovi:TRANSACTION_RECEIVED", `"charge":null`, `"pix":`+line("DYNAMIC", "E1", ofCharge)), "found KEY in 1.00 E1"},
		"no charge":              {event("OPENPIX:TRANSACTION_RECEIVED", `"charge":null`, pixIn), "found in 1.00 E1"},
		"the bank names a payer": {event("OPENPIX:TRANSACTION_RECEIVED", `"pix":`+line("PAYMENT", "E1", `"payer":{"taxID":{"taxID":"52998224725"}}`, `"debitParty":{"holder":{"taxID":{"taxID":"12345678909"}}}`)), "found in 1.00 E1 12345678909"},
		"a masked payer":         {event("OPENPIX:TRANSACTION_RECEIVED", `"pix":`+line("PAYMENT", "E1", `"payer":{"taxID":{"taxID":"***.456.789-**"}}`)), "found in 1.00 E1"},
		"a held Pix":             {event("OPENPIX:TRANSACTION_RECEIVED", strings.Replace(pixIn, "CONFIRMED", "IN_PROCESSING", 1)), ""},
		"paid, with no Pix":      {event("OPENPIX:CHARGE_COMPLETED", ofCharge), "unreadable KEY"},
		"a value in reais":       {event("OPENPIX:CHARGE_COMPLETED", ofCharge, strings.Replace(pixIn, "100", "19.99", 1)), "unreadable KEY"},
		"a negative value":       {event("OPENPIX:CHARGE_COMPLETED", ofCharge, strings.Replace(pixIn, "100", "-100", 1)), "unreadable KEY"},
		"a return, as a Pix":     {event("OPENPIX:TRANSACTION_RECEIVED", `"pix":`+line("REFUND", "D1")), "unreadable"},
		"a payout, as a Pix":     {event("OPENPIX:TRANSACTION_RECEIVED", `"pix":`+line("PAYMENT", "E1", outward)), "unreadable"},
		"charge expired":         {event("OPENPIX:CHARGE_EXPIRED", `"charge":{"correlationID":"KEY","value":100,"status":"EXPIRED"}`), "found KEY deposit expired 1.00"},
		"payout paid":            {event("OPENPIX:MOVEMENT_CONFIRMED", inner(confirmed)), "found KEY withdrawal paid 1.00 E1"},
		"payout failed":          {event("OPENPIX:MOVEMENT_FAILED", inner(paymentIn("FAILED")+"}"), `"error":{"code":"REACH_TRANSFER_LIMIT"}`), "found REACH_TRANSFER_LIMIT KEY withdrawal failed 1.00"},
		"failed, yet confirmed":  {event("OPENPIX:MOVEMENT_FAILED", inner(confirmed)), "mentioned KEY"},
		"payout removed":         {event("OPENPIX:MOVEMENT_REMOVED", `"payment":{"correlationID":"KEY"}`), "mentioned KEY"},
		"return sent":            {event("PIX_TRANSACTION_REFUND_SENT_CONFIRMED", `"refundTransaction":`+line("REFUND", "D1", outward, ofCharge), original), "found out 1.00 D1 E0"},
		"return received":        {event("PIX_TRANSACTION_REFUND_RECEIVED_CONFIRMED", `"refundTransaction":`+line("REFUND", "D1", inward), original), "found in 1.00 D1 E0"},
		"received, yet outward":  {event("PIX_TRANSACTION_REFUND_RECEIVED_CONFIRMED", `"refundTransaction":`+line("REFUND", "D1", outward), original), "unreadable"},
		"return of nothing":      {event("PIX_TRANSACTION_REFUND_RECEIVED_CONFIRMED", `"refundTransaction":`+line("REFUND", "D1")), "unreadable"},
		"return rejected":        {event("PIX_TRANSACTION_REFUND_SENT_REJECTED", `"refundTransaction":`+line("REFUND", "D1"), original, `"error":"AC06 - Conta"`), ""},
		"the old refund event":   {event("OPENPIX:TRANSACTION_REFUND_RECEIVED", ofCharge, `"pix":{"value":100,"endToEndId":"D1"}`), "mentioned KEY"},
		"another account's":      {event("OPENPIX:CHARGE_COMPLETED", ofCharge, pixIn, `"account":{"accountId":"other"}`), "mentioned KEY"},
		"no account":             {strings.Replace(event("OPENPIX:CHARGE_COMPLETED", ofCharge, pixIn), ourAccount, `"account":{}`, 1), "mentioned KEY"},
		"a Pix held as zero":     {event("OPENPIX:CHARGE_COMPLETED", ofCharge, strings.Replace(pixIn, "100", "0", 1)), ""},
		"a Pix with no value":    {event("OPENPIX:CHARGE_COMPLETED", ofCharge, strings.Replace(pixIn, "value", "amount", 1)), "unreadable KEY"},
		"an unknown event":       {event("OPENPIX:SOMETHING_NEW", ofCharge, pixIn), "unreadable KEY"},
		"the probe":              {event("OPENPIX:CHARGE_COMPLETED", `"data_criacao":"2024-01-23T20:32:14.429Z"`), ""},
		"the SDK's probe":        {`{"data_criacao":"2024-01-23T20:32:14.429Z","evento":"teste_webhook"}`, ""},
		"no body":                {``, ""},
		"not JSON":               {`<html>`, "unreadable"},
	}
)

func TestReadWebhook(t *testing.T) {
	adapter := must(woovi.New(configFor("https://woovi.invalid")))
	for name, test := range webhooks {
		for _, header := range []string{"Authorization", "X-OpenPix-Authorization"} {
			seen, err := adapter.ReadWebhook(webhookRequest(header, secret), []byte(test.body))
			if got := tell(seen...); got != test.want || err != nil {
				t.Errorf("%s: got %q and %v, want %q", name, got, err, test.want)
			}
		}
	}
}

// inbox keeps the webhooks that reach it.
type inbox struct {
	mu       sync.Mutex
	requests []*http.Request
	bodies   [][]byte
}

func (in *inbox) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.requests, in.bodies = append(in.requests, r), append(in.bodies, body)
}

func (in *inbox) take() ([]*http.Request, [][]byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	requests, bodies := in.requests, in.bodies
	in.requests, in.bodies = nil, nil
	return requests, bodies
}

func getJSON(url string, into any) {
	request := must(http.NewRequest(http.MethodGet, url, nil))
	request.Header.Set("Authorization", "sandbox")
	response, err := http.DefaultClient.Do(request)
	must(0, err)
	defer response.Body.Close()
	must(0, json.NewDecoder(response.Body).Decode(into))
}

func TestAnotherMerchantsSignedWebhookCreditsNothing(t *testing.T) {
	var ours inbox
	theirs := newSandbox(t, sandbox.Options{Webhook: serve(t, &ours)})
	must(theirs.Books().Place(books.Order{Kind: books.Charge, Key: keyText, Amount: 100}, books.Pay))
	must(theirs.Books().PayCharge(keyText, books.Payment{}))
	must(0, theirs.Flush(t.Context()))
	var published struct {
		Keys []struct{ Key string } `json:"public_keys"`
	}
	getJSON(serve(t, theirs)+"/api/v1/webhook/public-keys", &published)

	config := configFor("https://woovi.invalid")
	config.WebhookPublicKey = published.Keys[0].Key
	withSecret := must(woovi.New(config))
	config.WebhookSecret = ""
	without := must(woovi.New(config))
	requests, bodies := ours.take()
	if len(requests) != 2 {
		t.Fatalf("%d webhooks, want the Pix and the charge", len(requests))
	}
	for i, request := range requests {
		if seen, err := withSecret.ReadWebhook(request, bodies[i]); !errors.Is(err, provider.ErrUnauthenticated) || seen != nil {
			t.Errorf("with a secret: %q, %v", tell(seen...), err)
		}
		if seen, err := without.ReadWebhook(request, bodies[i]); tell(seen...) != "mentioned KEY" || err != nil {
			t.Errorf("without a secret: %q, %v", tell(seen...), err)
		}
		if _, err := without.ReadWebhook(request, append(bodies[i], ' ')); !errors.Is(err, provider.ErrUnauthenticated) {
			t.Errorf("with a changed body: %v", err)
		}
		if _, err := without.ReadWebhook(webhookRequest("Authorization", ""), bodies[i]); !errors.Is(err, provider.ErrUnauthenticated) {
			t.Errorf("with an empty secret and no signature: %v", err)
		}
	}
}

func TestOnlyASignatureThatNamesOurAccountIsProof(t *testing.T) {
	var received inbox
	address := strings.Replace(serve(t, &received), "//", "//woovi:"+secret+"@", 1)
	s := newSandbox(t, sandbox.Options{Webhook: address})
	must(s.Books().ReceivePix(books.Payment{Amount: 100}))
	must(0, s.Flush(t.Context()))
	var published struct {
		Keys []struct{ Key string } `json:"public_keys"`
	}
	getJSON(serve(t, s)+"/api/v1/webhook/public-keys", &published)
	requests, bodies := received.take()

	for name, test := range map[string]struct {
		account string
		request *http.Request
		proven  bool
	}{
		"signed":             {"sandbox", requests[0], true},
		"the secret alone":   {"sandbox", webhookRequest("Authorization", secret), false},
		"signed for another": {"another", requests[0], false},
	} {
		config := configFor("https://woovi.invalid")
		config.AccountID, config.WebhookPublicKey = test.account, published.Keys[0].Key
		seen := must(must(woovi.New(config)).ReadWebhook(test.request, bodies[0]))
		if proven := len(seen) == 1 && seen[0].Proven; proven != test.proven {
			t.Errorf("%s: %+v", name, seen)
		}
	}
}

func TestRegisterWebhookRepeatsAndRotates(t *testing.T) {
	var received inbox
	s, address := newSandbox(t, sandbox.Options{}), serve(t, &received)+"/webhooks/main"
	config := configFor(serve(t, s))
	for _, step := range []struct {
		secret string
		probes int
	}{{secret, 6}, {secret, 0}, {"a-new-secret", 6}} {
		config.WebhookSecret = step.secret
		adapter := must(woovi.New(config))
		must(0, adapter.RegisterWebhook(t.Context(), address))
		paid := must(s.Books().ReceivePix(books.Payment{Amount: 100}))
		must(0, s.Flush(t.Context()))
		var seen []provider.Observation
		requests, bodies := received.take()
		for i, request := range requests {
			seen = append(seen, must(adapter.ReadWebhook(request, bodies[i]))...)
		}
		if want := "found in 1.00 " + string(paid.EndToEndID) + " " + paid.Payer; tell(seen...) != want || len(requests) != step.probes+1 {
			t.Errorf("%+v: %d webhooks gave %q", step, len(requests), tell(seen...))
		}
	}
}

func TestSecretIsNotRegisteredForPlainHTTP(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // Should the check fail, nothing can leave.
	err := must(woovi.New(configFor("https://woovi.invalid"))).RegisterWebhook(ctx, "http://gateway.invalid/webhooks/main")
	if err == nil || !strings.Contains(err.Error(), "must start with https://") {
		t.Error(err)
	}
}

// statedIn reports whether a body states this id and exactly this whole value.
// Like the adapter's decoder, it ignores the case of names.
func statedIn(body []byte, id pix.EndToEndID, amount pix.Amount) bool {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	var hasID, hasAmount bool
	var name string
	for {
		token, err := decoder.Token()
		if err != nil {
			return hasID && hasAmount
		}
		text, _ := token.(string)
		number, _ := token.(json.Number)
		value, _ := number.Int64()
		hasID = hasID || (strings.EqualFold(name, "endToEndId") && text == string(id))
		hasAmount = hasAmount || (strings.EqualFold(name, "value") && value == int64(amount))
		name = text
	}
}

func FuzzReadWebhook(f *testing.F) {
	for _, test := range webhooks {
		f.Add([]byte(test.body))
	}
	adapter := must(woovi.New(configFor("https://woovi.invalid")))
	authentic, stranger := webhookRequest("Authorization", secret), webhookRequest("Authorization", "wrong")
	f.Fuzz(func(t *testing.T, body []byte) {
		if seen, err := adapter.ReadWebhook(stranger, body); seen != nil || !errors.Is(err, provider.ErrUnauthenticated) {
			t.Fatalf("from a stranger: %q, %v", tell(seen...), err)
		}
		all, err := adapter.ReadWebhook(authentic, body)
		if err != nil {
			t.Fatal(err)
		}
		for _, seen := range all {
			moved := seen.Movements
			if r := seen.Record; r != nil && r.State == provider.Paid {
				moved = append(moved, provider.Movement{EndToEndID: r.EndToEndID, Amount: r.Amount})
			}
			if (seen.Record != nil || len(moved) > 0) && (seen.Outcome != provider.Found || !json.Valid(body)) {
				t.Fatalf("evidence from a malformed body: %s", tell(seen))
			}
			for _, m := range moved {
				_, err := pix.ParseEndToEndID(string(m.EndToEndID))
				if err != nil || m.Amount < 1 || m.Amount > pix.MaxAmount || !statedIn(body, m.EndToEndID, m.Amount) {
					t.Fatalf("money that the body does not state: %s", tell(seen))
				}
			}
		}
	})
}
