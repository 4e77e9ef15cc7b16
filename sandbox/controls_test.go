package sandbox_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/sandbox"
)

func TestControlsMoveMoneyFromOutside(t *testing.T) {
	r := newRig(t, sandbox.Options{Opening: 1000})
	expect(t, r.do("GET /_sandbox/movements", "").text, `{"balance":1000,"movements":[]}`+"\n")
	stray := r.do("POST /_sandbox/pix", `{"amount":100}`).field("endToEndId")
	sent := r.do("POST /_sandbox/payouts", `{"amount":50,"pixKey":"ana@example.com"}`).field("endToEndId")
	expect(t, r.do("POST /_sandbox/pix/"+stray+"/return", `{"amount":30}`).field("type"), "return_sent")
	expect(t, r.do("POST /_sandbox/pix/"+sent+"/return", "").field("type"), "return_received")
	r.do("POST /_sandbox/fees", `{"amount":7}`)
	r.do("POST /_sandbox/top-ups", `{"amount":200}`)
	tail := r.do("GET /_sandbox/movements?after=5", "")
	expect(t, tail.field("balance"), "1263")
	expect(t, strings.Count(tail.text, `"type"`), 1)
}

func TestControlsNameWhatIsWrong(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.charge("c")
	for _, c := range []struct {
		call, body string
		status     int
		says       string
	}{
		{"POST /_sandbox/faults", `{"next":["lost_reply","lost"]}`, 400, "lost_request, lost_reply"},
		{"POST /_sandbox/faults", `{"rates":{"lost":0.1}}`, 400, `unknown fault "lost"`},
		{"POST /_sandbox/faults", `{"rates":{"slow":20}}`, 400, "from 0 to 1"},
		{"POST /_sandbox/faults", `{"rates":{"slow":0.6,"garbage":0.6}}`, 400, "add up to 1.2"},
		{"POST /_sandbox/faults", `{"nextReads":["refused"]}`, 400, "cannot happen to a read"},
		{"POST /_sandbox/faults", `{"delay":"soon"}`, 400, "500ms"},
		{"POST /_sandbox/faults", `{"nxet":[]}`, 400, "nxet"},
		{"POST /_sandbox/faults", `{} {}`, 400, "one JSON value"},
		{"POST /_sandbox/outage", ``, 400, "down"},
		{"POST /_sandbox/charges/c/pay", `{"amount":0}`, 400, "amount"},
		{"POST /_sandbox/charges/c/pay", `{"amount":1.5}`, 400, "amount"},
		{"POST /_sandbox/charges/c/pay", `{"taxId":"12345678900"}`, 400, "taxId"},
		{"POST /_sandbox/charges/other/pay", ``, 404, "no charge"},
		{"POST /_sandbox/pix", ``, 400, "amount"},
		{"POST /_sandbox/pix/E1/return", ``, 404, "not found"},
		{"GET /_sandbox/movements?after=x", ``, 400, "after"},
	} {
		if got := r.do(c.call, c.body); got.status != c.status || !strings.Contains(got.field("error"), c.says) {
			t.Errorf("%s %s: got %d %s", c.call, c.body, got.status, got.text)
		}
	}
	expect(t, r.moved(), 0)
	expect(t, r.withdraw("k", 1).status, 200)
}

func TestControlsAnswerLoopbackOnly(t *testing.T) {
	for _, c := range []struct {
		caller, site string
		remote       bool
		want         int
	}{
		{"127.0.0.1:1", "", false, 200},
		{"[::1]:1", "", false, 200},
		{"192.0.2.1:1", "", false, 403},
		{"", "", false, 403},
		{"192.0.2.1:1", "", true, 200},
		{"127.0.0.1:1", "cross-site", false, 403},
	} {
		request, recorder := httptest.NewRequest(http.MethodPost, "/_sandbox/faults", nil), httptest.NewRecorder()
		request.RemoteAddr = c.caller
		request.Header.Set("Sec-Fetch-Site", c.site)
		newRig(t, sandbox.Options{RemoteControl: c.remote}).ServeHTTP(recorder, request)
		expect(t, recorder.Code, c.want)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, options := range map[string]sandbox.Options{
		"lbpay":   {Dialect: "other"},
		"http://": {Webhook: "localhost:8080/hook"},
		"books":   {BooksFile: t.TempDir()},
	} {
		if _, err := sandbox.New(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want a mention of %q", options, err, want)
		}
	}
}

func TestAWebhookURLCarriesItsCredentials(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.listen(func(_ int, request *http.Request) int {
		user, password, _ := request.BasicAuth()
		expect(t, user+" "+password, "shop p@ss")
		return 200
	})
	r.check(r.SetWebhook(strings.Replace(r.receiver, "//", "//shop:p%40ss@", 1)))
	r.withdraw("k", 1)
	expect(t, len(r.webhooks()), 1)
}
