package console_test

import (
	"bytes"
	"html"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

const (
	anasCPF  = "39053344705"
	biasMail = "bia.souza@example.com"
	patience = time.Minute
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// rig is a whole gateway on a real database, served on loopback.
type rig struct {
	*pixonce.Gateway
	t      testing.TB
	url    string
	engine *engine.Engine
	// These are nil with the built-in sandbox.
	books   *books.Books
	adapter *direct.Adapter
}

func sqlite(t testing.TB) string { return filepath.Join(t.TempDir(), "pixonce.db") }

func newRig(t testing.TB, database string, changes ...func(*pixonce.Config)) *rig {
	return rigOn(t, database, direct.New(books.New(books.Options{}), direct.Options{}), changes...)
}

func rigOn(t testing.TB, database string, adapter *direct.Adapter, changes ...func(*pixonce.Config)) *rig {
	config := pixonce.Config{Database: database, Providers: []pixonce.Provider{{Name: "main", Adapter: adapter, PollInterval: 5 * time.Millisecond}}}
	for _, change := range changes {
		change(&config)
	}
	r := open(t, config)
	r.books, r.adapter = adapter.Books(), adapter
	return r
}

// shortTimeout shortens the time after a recovery in which an absence proves nothing.
func shortTimeout(config *pixonce.Config) { config.Providers[0].Timeout = 500 * time.Millisecond }

func guarded(config *pixonce.Config) { config.GuardHistory = true }

func open(t testing.TB, config pixonce.Config) *rig {
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	gateway := must(pixonce.Open(t.Context(), config))
	server := httptest.NewServer(gateway.Handler())
	t.Cleanup(func() {
		server.Close()
		check(gateway.Close())
	})
	r := &rig{Gateway: gateway, t: t, url: server.URL, engine: inside.Of(gateway).Engine}
	// Or else it might settle a test's payment before the lookup that the test expects.
	r.until("the first reconciliation is over", func() bool {
		return len(must(reconcile.Reports(t.Context(), r.engine.Store(), payment.Paging{Limit: 1})).Data) > 0
	})
	return r
}

func (r *rig) key(role pixonce.Role) string {
	return must(r.CreateKey(r.t.Context(), "dora-"+string(role), role))
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *rig) settled(id string) payment.Operation {
	return must(r.Operation(r.t.Context(), id, patience))
}

func (r *rig) fund(wallet string, amount pix.Amount) {
	must(r.Transfer(r.t.Context(), payment.TransferRequest{ExternalID: "funds-" + wallet, From: payment.Business, To: wallet, Amount: amount}))
}

func (r *rig) pay(request payment.WithdrawalRequest) payment.Operation {
	must(r.Withdraw(r.t.Context(), request))
	return r.settled(request.ExternalID)
}

// stray has a Pix arrive for no charge, and gives its case.
func (r *rig) stray(amount pix.Amount) payment.Case {
	paid := must(r.books.ReceivePix(books.Payment{Amount: amount}))
	check(r.Observe(r.t.Context(), "main", r.adapter.Webhooks()...))
	open := must(r.Cases(r.t.Context(), payment.Paging{})).Data
	return open[slices.IndexFunc(open, func(c payment.Case) bool { return c.Movement != nil && c.Movement.EndToEndID == paid.EndToEndID })]
}

// sendBack returns some of a Pix at the provider, with no refund of ours.
func (r *rig) sendBack(id pix.EndToEndID, amount pix.Amount) {
	must(r.books.Return(id, amount))
	check(r.Observe(r.t.Context(), "main", r.adapter.Webhooks()...))
}

// hold pauses the gateway, and stores a withdrawal.
func (r *rig) hold(id string, amount pix.Amount, wallet string) payment.Operation {
	check(r.Pause(r.t.Context()))
	return must(r.Withdraw(r.t.Context(), payment.WithdrawalRequest{ExternalID: id, Amount: amount, PixKey: biasMail, Wallet: wallet})).Operation
}

// overdraw holds a withdrawal of R$ 100, and then has R$ 30 of the Pix that funded its wallet sent back.
func (r *rig) overdraw(id string) payment.Operation {
	funds, wallet := r.stray(10000), "shop-"+id
	must(r.Resolve(r.t.Context(), funds.ID, payment.ResolveRequest{Action: payment.Assign, Wallet: wallet, Reason: "a sale"}, "dora"))
	op := r.hold(id, 10000, wallet)
	r.sendBack(funds.Movement.EndToEndID, 3000)
	return op
}

func (r *rig) resume() { check(r.Resume(r.t.Context(), must(r.Backlog(r.t.Context())))) }

func (r *rig) waitsAs(id string, reason payment.ApprovalReason) {
	r.t.Helper()
	r.until(id+" waits as "+string(reason), func() bool {
		approval := must(r.Operation(r.t.Context(), id, 0)).Approval
		return approval != nil && approval.Reason == reason
	})
}

func (r *rig) wantPaidOut(want ...pix.Amount) {
	r.t.Helper()
	if got := r.paidOut(); !slices.Equal(got, want) {
		r.t.Fatalf("the provider paid %v, want %v", got, want)
	}
}

func (r *rig) reconcile() reconcile.Report {
	return must((&reconcile.Reconciler{Engine: r.engine}).Run(r.t.Context(), reconcile.Request{Provider: "main"}))
}

// paidOut is what left the account, by the provider's own books.
func (r *rig) paidOut() (amounts []pix.Amount) {
	for _, m := range r.books.Movements(0) {
		if m.Direction == books.Out {
			amounts = append(amounts, m.Amount)
		}
	}
	slices.Sort(amounts)
	return amounts
}

// audited counts an action in the audit log.
func (r *rig) audited(action string) (times int) {
	for _, entry := range must(inside.Of(r.Gateway).Keys.AuditLog(r.t.Context(), payment.Paging{})).Data {
		if entry.Action == action {
			times++
		}
	}
	return times
}

func pathOf(op payment.Operation) string { return "/operations/" + op.ProviderKey.String() }

// user is someone who has signed in, with no browser.
type user struct {
	*http.Client
	t              testing.TB
	url, csrf      string
	acceptLanguage string
}

func (r *rig) stranger() *user {
	return &user{Client: &http.Client{Jar: must(cookiejar.New(nil))}, t: r.t, url: r.url + "/console"}
}

func (r *rig) signIn(role pixonce.Role) *user {
	u := r.stranger()
	u.csrf = u.post("/signin", "key", r.key(role)).is(http.StatusOK).value("csrf")
	return u
}

type reply struct {
	*http.Response
	t    testing.TB
	body string
}

func (u *user) send(method, path, contentType string, body io.Reader, headers ...string) reply {
	request := must(http.NewRequest(method, u.url+path, body))
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Accept-Language", u.acceptLanguage)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := u.Do(request)
	check(err)
	defer response.Body.Close()
	return reply{response, u.t, string(must(io.ReadAll(response.Body)))}
}

func (u *user) get(path string) reply { return u.send(http.MethodGet, path, "", nil) }

const formType = "application/x-www-form-urlencoded"

// post sends pairs of a name and a value, with the session's token.
func (u *user) post(path string, fields ...string) reply {
	form := url.Values{"csrf": {u.csrf}}
	for pair := range slices.Chunk(fields, 2) {
		form.Set(pair[0], pair[1])
	}
	return u.send(http.MethodPost, path, formType, strings.NewReader(form.Encode()))
}

func (u *user) search(term string) reply { return u.post("/search", "term", term) }

func (u *user) preview(name, file string) reply {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	check(form.WriteField("csrf", u.csrf))
	check(form.WriteField("name", name))
	must(io.WriteString(must(form.CreateFormFile("file", "payouts.csv")), file))
	check(form.Close())
	return u.send(http.MethodPost, "/batches/preview", form.FormDataContentType(), &body)
}

// confirm sends a preview's own form, with some fields added or changed.
func (u *user) confirm(preview reply, changes ...string) reply {
	var fields []string
	for _, name := range []string{"name", "digest", "count", "total", "sealed"} {
		fields = append(fields, name, preview.value(name))
	}
	return u.post("/batches/pay", append(fields, changes...)...)
}

// submit sends the hidden fields of a page's form, as a browser would, with some more pairs.
func (u *user) submit(page reply, path string, fields ...string) reply {
	u.t.Helper()
	form, markup := url.Values{}, page.find(`(?s)action="/console`+path+`">(.*?)</form>`)
	for _, input := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(markup, -1) {
		form.Add(input[1], input[2])
	}
	for pair := range slices.Chunk(fields, 2) {
		form.Set(pair[0], pair[1])
	}
	return u.send(http.MethodPost, path, formType, strings.NewReader(form.Encode()))
}

func (r reply) is(status int) reply {
	r.t.Helper()
	if r.StatusCode != status {
		r.t.Fatalf("%s: status %d, want %d\n%s", r.Request.URL.Path, r.StatusCode, status, r.body)
	}
	return r
}

func (r reply) says(text string) bool { return strings.Contains(html.UnescapeString(r.body), text) }

func (r reply) has(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		if !r.says(text) {
			r.t.Fatalf("%s lacks %q:\n%s", r.Request.URL.Path, text, r.body)
		}
	}
	return r
}

func (r reply) lacks(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		if r.says(text) {
			r.t.Fatalf("%s shows %q:\n%s", r.Request.URL.Path, text, r.body)
		}
	}
	return r
}

func (r reply) find(pattern string) string {
	r.t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(r.body)
	if found == nil {
		r.t.Fatalf("%s has nothing like %s:\n%s", r.Request.URL.Path, pattern, r.body)
	}
	return html.UnescapeString(found[1])
}

func (r reply) value(field string) string { return r.find(`name="` + field + `" value="([^"]*)"`) }

func (r reply) signedOut() bool { return r.Request.URL.Path == "/console/signin" }
