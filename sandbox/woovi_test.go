package sandbox_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

type wooviRig struct {
	*sandbox.Sandbox
	t   *testing.T
	url string
}

func newWooviRig(t *testing.T, options sandbox.Options) wooviRig {
	t.Helper()
	options.Dialect = "woovi"
	s, err := sandbox.New(options)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(s)
	t.Cleanup(func() { _ = s.Close(); server.Close() })
	return wooviRig{s, t, server.URL}
}

// expect makes a call under /api/v1, and checks its status and a part of its reply.
func (r wooviRig) expect(call, body string, status int, part string) {
	r.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, _ := http.NewRequest(method, r.url+"/api/v1"+path, strings.NewReader(body))
	request.Header.Set("Authorization", "sandbox")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(text), part) {
		r.t.Errorf("%s %s: got %d %s, want %d with %s", call, body, response.StatusCode, text, status, part)
	}
}

func (r wooviRig) expectMoved(want ...string) {
	r.t.Helper()
	var got []string
	for _, m := range r.Books().Movements(0) {
		got = append(got, fmt.Sprint(m.Type, " ", int64(m.Amount), " ", m.Key))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("moved %q, want %q", got, want)
	}
}

func wooviPayment(key, more string) string {
	return `{"correlationID":"` + key + `","value":500,"destinationAlias":"a@example.com","destinationAliasType":"EMAIL"` + more + `}`
}

func TestWooviPaysOnlyWhatIsApprovedAndOnce(t *testing.T) {
	r := newWooviRig(t, sandbox.Options{Opening: 100})
	const approval = `{"correlationID":"p"}`
	r.expect("GET /payment/p", "", 400, `"error"`)
	r.expect("POST /payment/approve", approval, 400, "não encontrado")
	r.expect("POST /payment", wooviPayment("p", ""), 200, `"CREATED"`)
	r.expect("POST /payment", wooviPayment("p", `,"autoApprove":true`), 400, "Já existe um pagamento com o correlationID fornecido")
	r.expect("POST /payment/approve", approval, 400, "saldo")
	r.expect("GET /payment/p", "", 200, `"CREATED"`)
	r.expectMoved()
	if _, err := r.Books().TopUp(900); err != nil {
		t.Fatal(err)
	}
	r.expect("POST /payment/approve", approval, 200, `"CONFIRMED"`)
	r.expect("POST /payment/approve", approval, 400, `"error"`)
	r.expect("POST /payment", wooviPayment("q", `,"autoApprove":true`), 200, `"CONFIRMED"`)
	r.expectMoved("top_up 900 ", "pix_sent 500 p", "pix_sent 500 q")
}

func TestWooviRefusesBadInput(t *testing.T) {
	r := newWooviRig(t, sandbox.Options{})
	for _, test := range [][3]string{
		{"POST /payment", `{`, "JSON"},
		{"POST /payment", wooviPayment("", ""), "correlationID"},
		{"POST /payment", wooviPayment("p", `,"value":1.5`), "value"},
		{"POST /payment", wooviPayment("p", `,"value":0`), "amount"},
		{"POST /payment", wooviPayment("p", `,"type":"MANUAL"`), "PIX_KEY"},
		{"POST /payment", wooviPayment("p", `,"destinationAliasType":"CPF"`), "INVALID_PIX_KEY"},
		{"POST /payment", wooviPayment("p", `,"destinationAlias":"pix-key-not-found@woovi.com"`), "PIX_KEY_INFO_NOT_FOUND"},
		{"POST /charge", `{"correlationID":"c","value":1,"expiresIn":299}`, "expiresIn"},
		{"POST /charge", `{"correlationID":"c","value":1,"ensureSameTaxID":true}`, "customer"},
		{"POST /refund", `{"correlationID":"r","value":1}`, "transactionEndToEndId"},
		{"POST /charge/c/refund", `{"correlationID":"r"}`, "não encontrada"},
		{"GET /payment?skip=10001", "", "skip"},
		{"GET /transaction?start=yesterday", "", "RFC 3339"},
		{"GET /account/other", "", "not found"},
		{"POST /webhook", `{"webhook":{"url":"ftp://x","event":"e"}}`, "URL"},
	} {
		r.expect(test[0], test[1], 400, test[2])
	}
	r.expectMoved()
	newWooviRig(t, sandbox.Options{ClientSecret: "other"}).expect("GET /payment", "", 401, "appID inválido")
}

func TestWooviReturnsAnExistingChargeOnlyIfAsked(t *testing.T) {
	r := newWooviRig(t, sandbox.Options{})
	r.expect("POST /charge", `{"correlationID":"c","value":100}`, 200, `"ACTIVE"`)
	r.expect("POST /charge", `{"correlationID":"c","value":100}`, 400, "Já existe")
	r.expect("POST /charge?return_existing=true", `{"correlationID":"c","value":900}`, 200, `"value":100`)
}

func TestWooviListsNewestFirst(t *testing.T) {
	r := newWooviRig(t, sandbox.Options{})
	for _, key := range []string{"a", "b", "c"} {
		r.expect("POST /payment", wooviPayment(key, `,"autoApprove":true`), 200, "")
	}
	r.expect("GET /payment?limit=1", "", 200, `"correlationID":"c"`)
	r.expect("GET /payment?limit=2", "", 200, `"hasNextPage":true`)
	r.expect("GET /payment?limit=2&skip=2", "", 200, `"correlationID":"a"`)
	r.expect("GET /payment?limit=2&skip=2", "", 200, `"hasNextPage":false`)
	r.expect("GET /payment?end=2020-01-01T00:00:00Z", "", 200, `"payments":[]`)
	r.expect("GET /transaction?type=WITHDRAW&skip=9", "", 200, `"totalCount":3`)
	sent, _ := r.Books().Lookup(books.Payout, "b")
	r.expect("GET /transaction?withdrawal="+string(sent.EndToEndID), "", 200, `"totalCount":1`)
}

func TestWooviKeepsAScriptedFaultForTheApproval(t *testing.T) {
	r := newWooviRig(t, sandbox.Options{})
	if err := r.SetFaults(sandbox.Plan{Next: []sandbox.Fault{sandbox.Stuck, sandbox.Failed}, Delay: time.Hour}); err != nil {
		t.Fatal(err)
	}
	for key, status := range []string{"APPROVED", "FAILED"} {
		r.expect("POST /payment", wooviPayment(fmt.Sprint(key), ""), 200, `"CREATED"`)
		r.expect("POST /payment/approve", wooviPayment(fmt.Sprint(key), ""), 200, status)
	}
}

func TestWooviWebhookByOptionCarriesItsPassword(t *testing.T) {
	for user, want := range map[string]string{"": "sandbox", "any:hush@": "hush"} {
		heard := make(chan string, 1)
		receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { heard <- r.Header.Get("Authorization") }))
		t.Cleanup(receiver.Close)
		r := newWooviRig(t, sandbox.Options{Webhook: strings.Replace(receiver.URL, "//", "//"+user, 1)})
		r.expect("POST /payment", wooviPayment("p", `,"autoApprove":true`), 200, "")
		if got := <-heard; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWooviOfficialSDK(t *testing.T) {
	folder := os.Getenv("PIXONCE_WOOVI_SDK")
	if folder == "" {
		t.Skip("PIXONCE_WOOVI_SDK does not name a folder whose node_modules holds @woovi/node-sdk")
	}
	r := newWooviRig(t, sandbox.Options{Opening: 10000})
	node := exec.CommandContext(t.Context(), "node", filepath.Join("testdata", "woovi_sdk.cjs"), r.url)
	node.Env = append(os.Environ(), "NODE_PATH="+filepath.Join(folder, "node_modules"))
	if output, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	r.expectMoved("pix_received 5000 charge-1", "pix_sent 1200 payment-1", "return_sent 700 refund-1", "return_sent 300 refund-2")
}
