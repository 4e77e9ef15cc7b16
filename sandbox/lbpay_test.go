package sandbox_test

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox"
)

func TestLBPayTokens(t *testing.T) {
	r := newRig(t, sandbox.Options{ClientSecret: "s3cret"})
	expect(t, r.token, "")
	expect(t, r.withdraw("k", 1).status, 401)

	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, value := range map[string]string{"grant_type": "client_credentials", "client_id": "sandbox", "client_secret": "s3cret"} {
		r.check(form.WriteField(name, value))
	}
	r.check(form.Close())
	r.token = r.send(t.Context(), "POST /v1/oauth2/token", form.FormDataContentType(), body.String()).field("access_token")
	expect(t, r.withdraw("k", 1).status, 200)
}

func TestLBPayAnswersAReplayWithTheFirstResult(t *testing.T) {
	r := newRig(t, sandbox.Options{Opening: 1000})
	first := r.withdraw("k", 100)
	expect(t, r.withdraw("k", 999).text, first.text)
	expect(t, first.field("pixTransaction.endToEndId"), string(r.Books().Movements(0)[0].EndToEndID))
	expect(t, r.do("GET /v1/balance", "").field("available"), "900")
	expect(t, r.withdraw("other", 901).field("code"), "INSUFFICIENT_BALANCE")
	expect(t, r.lookUp("other").field("code"), "NOT_FOUND")
}

func TestLBPayRefusesBadWrites(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	for body, want := range map[string]int{
		`{`:                 400,
		withdrawalOf("", 1): 400,
		withdrawalOf(strings.Repeat("k", 101), 1):                              400,
		withdrawalOf("k", 0):                                                   400,
		`{"externalId":"k","amount":1.5,"pixKey":"ana@example.com"}`:           400,
		`{"externalId":"k","amount":1,"pixKey":"ana@example.com","taxId":"1"}`: 400,
		`{"externalId":"k","amount":1,"pixKey":"12345678900"}`:                 422,
		strings.Repeat(" ", 1<<20+1):                                           413,
	} {
		if got := r.do("POST /v1/pix/withdraw", body); got.status != want || got.field("code") == "" {
			t.Errorf("%.80s: got %d %s, want %d", body, got.status, got.text, want)
		}
	}
	expect(t, r.moved(), 0)
}

func TestLBPayChargeRefundAndEvents(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.answer = func(_ int, request *http.Request) int {
		user, password, _ := request.BasicAuth()
		expect(t, user+":"+password+request.URL.Path, "u:p/hook")
		return 200
	}
	expect(t, r.do("PUT /v1/webhook/shop@example.com", `{"url":"`+r.receiver+`/hook","username":"u","password":"p"}`).status, 200)
	last := func() answer { all := r.webhooks(); return answer{text: all[len(all)-1]} }

	_, err := pix.ParseBRCode(r.charge("c").field("brCode"))
	r.check(err)
	id := r.do("POST /_sandbox/charges/c/pay", `{"amount":60,"taxId":"123.456.789-09"}`).field("endToEndId")
	for path, want := range map[string]string{"status": "paid", "amount": "60", "debtor.taxId": "12345678909", "pixTransaction.endToEndId": id} {
		expect(t, last().field("pixChargePaid."+path), want)
		expect(t, r.do("GET /v1/pix/deposit/c", "").field(path), want)
	}
	second := r.do("POST /_sandbox/charges/c/pay", "").field("endToEndId")
	expect(t, last().field("pixChargePaid.pixTransaction.endToEndId"), second)

	refund := r.do("POST /v1/pix/refund", `{"externalId":"r","amount":60,"endToEndId":"`+id+`"}`)
	expect(t, strings.HasPrefix(refund.field("pixTransaction.endToEndId"), "D"), true)
	expect(t, r.do("GET /v1/pix/refund/r", "").text, refund.text)
	expect(t, last().field("pixRefundSuccess.externalId"), "r")
	expect(t, r.do("POST /v1/pix/refund", `{"externalId":"r2","amount":1,"endToEndId":"`+id+`"}`).status, 400)

	for control, event := range map[string]string{"expire": "pixChargeExpired", "fail": "pixChargeRejected"} {
		r.charge(control)
		r.do("POST /_sandbox/charges/"+control+"/"+control, "")
		expect(t, last().field(event+".externalId"), control)
	}
	r.script(sandbox.Stuck)
	r.withdraw("w", 1)
	r.do("POST /_sandbox/payouts/w/fail", `{"code":"AC03"}`)
	expect(t, last().field("pixWithdrawFailed.errorCode"), "AC03")
}
