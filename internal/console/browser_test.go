package console_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/console"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

var stopChromium = func() {}

// chromium is one process for all tests.
var chromium = sync.OnceValues(func() (context.Context, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.WSURLReadTimeout(patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("accept-lang", "en")}
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "disable-dev-shm-usage"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, end := chromedp.NewContext(allocator)
	stopChromium = func() { end(); stop() }
	return ctx, chromedp.Do(ctx)
})

func TestMain(m *testing.M) {
	defer func() { stopChromium() }()
	m.Run()
}

// tab is a browser's tab, with cookies of its own.
type tab struct {
	*rig
	ctx context.Context
}

func (r *rig) browse() *tab {
	if _, err := exec.LookPath("chromium"); err != nil && os.Getenv("PIXONCE_NO_SKIP") == "" {
		r.t.Skip(err)
	}
	ctx, end := chromedp.NewContext(must(chromium()), chromedp.WithNewBrowserContext())
	r.t.Cleanup(end)
	ctx, cancel := context.WithTimeout(ctx, 3*patience)
	r.t.Cleanup(cancel)
	b := &tab{r, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))
	return b
}

func (r *rig) browseAs(role pixonce.Role) *tab {
	b := r.browse()
	b.do(chromedp.Navigate(r.url))
	b.load(chromedp.SendKeys(chromedp.CSS("#key"), r.key(role)+kb.Enter))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// load takes steps that end on another page.
func (b *tab) load(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) open(path string) { b.do(chromedp.Navigate(b.url + "/console" + path)) }

// press does not aim a mouse, since a live page may replace the element meanwhile.
func (b *tab) press(selector string) {
	b.t.Helper()
	b.load(b.script(fmt.Sprintf("document.querySelector(%q).click()", selector)))
}

func (b *tab) script(source string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("{"+source+"}; true"))
		return err
	})
}

func evaluate[T any](b *tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

func (b *tab) text() string { return evaluate[string](b, "document.querySelector('main').innerText") }

// sees waits until the page shows these texts, in order.
func (b *tab) sees(texts ...string) {
	b.t.Helper()
	var page string
	defer func() {
		if b.t.Failed() {
			b.t.Log(page)
		}
	}()
	b.until(fmt.Sprintf("the page shows %q", texts), func() (found bool) {
		page = b.text()
		rest := page
		for _, text := range texts {
			if _, rest, found = strings.Cut(rest, text); !found {
				break
			}
		}
		return found
	})
}

func (b *tab) upload(name, content string) {
	file := filepath.Join(b.t.TempDir(), "payouts.csv")
	check(os.WriteFile(file, []byte(content), 0o600))
	b.open("/batches")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{file}))
	b.load(chromedp.SendKeys(chromedp.CSS("#name"), name+kb.Enter))
}

func TestSupportFindsAPaymentByKeyboard(t *testing.T) {
	r := newRig(t, sqlite(t))
	r.adapter.Script(direct.Send, direct.LostReply)
	paid := r.pay(payment.WithdrawalRequest{ExternalID: "order-7", Amount: 123456, PixKey: anasCPF, PixKeyType: pix.KeyCPF})

	b := r.browseAs(pixonce.RoleRead)
	b.load(chromedp.KeyEvent("/390.533.447-05" + kb.Enter))
	b.sees("CPF ***.533.447-**", "R$ 1.234,56")
	if address := evaluate[string](b, "location.href"); strings.Contains(address, "533.447") || strings.Contains(address, anasCPF) {
		t.Errorf("the CPF is in %s", address)
	}
	b.load(chromedp.Focus(chromedp.CSS("a.row")), chromedp.KeyEvent(kb.Enter))
	b.sees("The money reached the payee", "Sent to the provider", "No clear reply", "Asked the provider: paid", "withdrawal.succeeded", string(paid.EndToEndID))
}

func TestAnAdminResolvesACase(t *testing.T) {
	r := newRig(t, sqlite(t))
	r.stray(5000)

	b := r.browseAs(pixonce.RoleAdmin)
	b.press("#state a[href^='/console/cases/']")
	b.sees("Pix with no deposit", "Assign it to a wallet")
	b.do(chromedp.Click(chromedp.CSS("#assign summary")), chromedp.SendKeys(chromedp.CSS("#assign [name=wallet]"), "ana"))
	b.load(chromedp.SendKeys(chromedp.CSS("#assign [name=reason]"), "She sent the receipt"+kb.Enter))
	b.sees("The case is resolved", "She sent the receipt", "dora-admin")
	if ana := must(r.Wallet(t.Context(), "ana")); ana.Available != 5000 || r.audited("case.resolve") != 1 {
		t.Errorf("ana has %s, and the log has %d resolutions", ana.Available, r.audited("case.resolve"))
	}
}

func TestAnAdminResumesAndApproves(t *testing.T) {
	r := newRig(t, sqlite(t), shortTimeout)
	r.hold("from-before", 7350, "")
	check(r.Recover(t.Context()))
	r.hold("new", 1200, "")

	b := r.browseAs(pixonce.RoleAdmin)
	b.press("#stopped a")
	b.press("#nothing-lost")
	b.sees("About to be sent", "R$ 85,50")
	b.press(".tabs a")
	b.press("#check")
	b.sees("an operator declared", "nothing that stops a resume", "About to be sent", "R$ 12,00", "Will wait for confirmation", "R$ 73,50")
	if evaluate[bool](b, "document.querySelector('#resume').form.checkValidity()") {
		t.Error("a recovery can end unconfirmed")
	}
	b.do(chromedp.Click(chromedp.CSS("[type=checkbox]")))
	b.press("#resume")
	r.settled("new")
	r.waitsAs("from-before", payment.Unconfirmed)
	r.wantPaidOut(1200)

	b.open("/")
	b.press("#approvals a")
	b.press("a.row")
	b.sees("Needs approval", "repeats the request")
	b.do(b.script("document.querySelector('#approve').open = true"), chromedp.SendKeys(chromedp.CSS("#approve [name=reason]"), "Bia is owed it"))
	b.do(b.script("document.querySelector('.story').append('differs from the server')"))
	if typed := evaluate[string](b, "refresh().then(() => document.querySelector('#approve [name=reason]').value)"); typed != "Bia is owed it" {
		t.Fatalf("the page's update left %q of what was typed", typed)
	}
	b.press("#approve button")
	b.sees("The money reached the payee", "An admin approved it", "dora-admin: Bia is owed it", "Approved by", "dora-admin")
	r.wantPaidOut(1200, 7350)
}

const payouts = "Repasses de janeiro\n\nChave Pix;Tipo de chave;Valor;Descrição\n" +
	biasMail + ";;R$ 1.234,56;Vendas\n1234567890;CPF;10,00;Frete\n1234567890;CPF;10,00;Frete\nTotal;;1.254,56\n"

func TestFinancePaysABatch(t *testing.T) {
	r := newRig(t, sqlite(t))
	b := r.browseAs(pixonce.RoleWrite)
	b.upload("january", payouts)
	b.sees("Nothing has been sent", "R$ 1.254,56", "leading zeros", "Lines 5, 6")
	if evaluate[bool](b, "document.querySelector('#pay').form.checkValidity()") || r.adapter.Calls(direct.Send) > 0 {
		t.Fatal("twins can be paid unconfirmed, or a preview sent something")
	}
	b.do(chromedp.Click(chromedp.CSS("[name=twins]")))
	b.press("#pay")
	b.sees("All paid", "R$ 1.254,56 paid of R$ 1.254,56")

	b.upload("january", payouts)
	b.sees("already stored")
	if got := r.paidOut(); !slices.Equal(got, []pix.Amount{1000, 1000, 123456}) {
		t.Errorf("the provider paid %v", got)
	}
}

func TestAReadKeyIsOfferedNothingAndCanForceNothing(t *testing.T) {
	r := newRig(t, sqlite(t))
	op, stray := r.pay(payment.WithdrawalRequest{ExternalID: "w", Amount: 100, PixKey: biasMail}), r.stray(5000)

	b := r.browseAs(pixonce.RoleRead)
	for _, path := range []string{"/", pathOf(op), "/cases/" + stray.ID, "/batches"} {
		b.open(path)
		if forms := evaluate[int](b, "document.querySelectorAll('main form[method=post]').length"); forms > 0 {
			t.Errorf("%s offers %d actions", path, forms)
		}
	}
	for _, path := range []string{"/pause", pathOf(op) + "/ask", pathOf(op) + "/reveal", "/cases/" + stray.ID + "/resolve", "/batches/pay"} {
		status := evaluate[int](b, fmt.Sprintf(`fetch(%q, {method: "POST", body: new URLSearchParams(
			{csrf: document.querySelector("[name=csrf]").value, action: "assign", wallet: "mine", reason: "mine"})}).then(r => r.status)`, "/console"+path))
		if status != 403 {
			t.Errorf("%s answered %d", path, status)
		}
	}
	if must(r.Case(t.Context(), stray.ID)).Resolution != nil || must(r.Backlog(t.Context())).Paused {
		t.Error("something was changed")
	}
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `"><img id=planted src=x onerror="window.ran=1"><script>window.ran=1</script>`
	r := newRig(t, sqlite(t))
	op := r.pay(payment.WithdrawalRequest{ExternalID: "w", Amount: 100, PixKey: biasMail, Description: markup})
	stray := r.stray(100)
	must(r.Resolve(t.Context(), stray.ID, payment.ResolveRequest{Action: payment.Dismiss, Reason: markup}, markup))

	b := r.browseAs(pixonce.RoleAdmin)
	for _, path := range []string{pathOf(op), "/cases/" + stray.ID, "/audit"} {
		b.open(path)
		b.sees(markup)
		if evaluate[bool](b, "'ran' in window || document.getElementById('planted') !== null") {
			t.Errorf("markup came alive on %s", path)
		}
	}
	// And had any got through, the content policy would not run it.
	b.do(b.script("const s = document.createElement('script'); s.textContent = 'window.ran = 1'; document.body.append(s)"))
	if evaluate[bool](b, "'ran' in window") {
		t.Error("an inline script ran")
	}
}

func TestTheSandboxsLinkFaultsAndPayer(t *testing.T) {
	r := open(t, pixonce.Config{Database: sqlite(t), Sandbox: true})
	b := r.browse()
	b.do(chromedp.Navigate(r.url + console.SignInLink(r.key(pixonce.RoleAdmin))))
	b.press("a[href='/console/sandbox']")
	b.press("#once")
	b.press("#try-withdrawal")
	b.sees("No clear reply", "Asked the provider: paid")

	b.open("/sandbox")
	b.press("#try-deposit")
	b.sees("Pix copy and paste")
	b.press("#play-payer")
	b.sees("The Pix arrived")
	if business := must(r.Wallet(t.Context(), payment.Business)); business.Available != 0 {
		t.Errorf("one payment out and one in leave %s", business.Available)
	}
}
