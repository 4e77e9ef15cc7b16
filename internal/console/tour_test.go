package console_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

var screenshots = flag.String("screenshots", "", "save a picture of every page, in each language and at each width, in this `directory`")

// flaws finds what would spoil any page.
const flaws = `[
	document.documentElement.scrollWidth > document.documentElement.clientWidth && "it scrolls sideways",
	/%!|<no value>|<nil>/.test(document.body.innerText) && "a message is malformed",
	document.querySelectorAll("h1").length !== 1 && "it has not one h1",
	[...document.querySelectorAll("input:not([type=hidden]), select")].some(e => !e.labels.length && !e.ariaLabel) && "a field has no label",
	document.querySelector("[style], style, script:not([src])") && "it has inline style or script",
	performance.getEntriesByType("resource").some(r => !r.name.startsWith(location.origin)) && "it loads from outside",
].filter(Boolean)`

// TestEveryPage looks at each page at a phone's width in Portuguese, whose words are the longer.
func TestEveryPage(t *testing.T) {
	r := newRig(t, sqlite(t))
	stops := marketplace(r)
	play := open(t, pixonce.Config{Database: sqlite(t), Sandbox: true})
	type screen struct {
		language string
		width    int64
	}
	screens := []screen{{"pt-BR", 375}}
	if *screenshots != "" {
		screens = append(screens, screen{"pt-BR", 1280}, screen{"en", 375}, screen{"en", 1280})
	}
	for _, s := range screens {
		var b *tab
		enter := func(at *tab) {
			b = at
			b.do(chromedp.EmulateViewport(s.width, 760))
			b.open("/language/" + s.language)
		}
		look := func(name string) {
			if found := evaluate[[]string](b, flaws); len(found) > 0 {
				t.Errorf("%s in %v: %s", name, s, strings.Join(found, "; "))
			}
			if *screenshots != "" {
				picture := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
				check(os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", s.language, s.width, name)), picture, 0o600))
			}
		}
		enter(r.browse())
		look("signin")
		b.load(chromedp.SendKeys(chromedp.CSS("#key"), r.key(pixonce.RoleAdmin)+kb.Enter))
		for _, stop := range stops {
			if stop.name == "resume" {
				check(r.Recover(t.Context()))
				must(r.Withdraw(t.Context(), payment.WithdrawalRequest{ExternalID: fmt.Sprint("late-", s.language, s.width), Amount: 7350, PixKey: biasMail}))
			}
			b.open(stop.path)
			if evaluate[bool](b, "document.querySelector('[role=alert]') !== null") != (stop.name == "error") {
				t.Errorf("%s shows %s", stop.name, b.text())
			}
			b.do(b.script("document.querySelector('.choice')?.setAttribute('open', '')"))
			look(stop.name)
		}
		b.open("/resume")
		b.do(chromedp.Click(chromedp.CSS("[type=checkbox]")))
		b.press("#resume")
		b.load(chromedp.SendKeys(chromedp.CSS("#term"), anasCPF+kb.Enter))
		look("search")
		b.upload("repasses-fevereiro", payouts)
		look("preview")
		b.upload("repasses-abril", "Chave Pix;Valor\n"+biasMail+";1.234\n1,23457E+13;5,00\n"+anasCPF+";5,00\nana@example.com;8,00\n")
		look("preview-errors")
		b.upload("repasses-maio", messyWorkbook())
		b.do(b.script(`document.querySelector("#sheet").value = "Maio"`))
		b.press("#preview-again")
		look("preview-questions")
		troubled, waiting := troubledCopy(t)
		enter(troubled.browseAs(pixonce.RoleAdmin))
		b.open("/resume?nothingLost=1")
		look("resume-nothing-lost")
		b.open("/resume")
		b.press("#check")
		b.do(b.script("document.querySelector('#force').open = true"))
		look("resume-objections")
		b.do(b.script("for (const box of document.querySelectorAll('[type=checkbox]')) box.click()"))
		b.load(chromedp.SendKeys(chromedp.CSS("#force [name=reason]"), "Pago pelo portal"+kb.Enter))
		troubled.waitsAs(waiting.ExternalID, payment.Unconfirmed)
		b.open("/")
		look("overview-approval")
		b.open(pathOf(waiting))
		b.do(b.script("document.querySelector('#approve').open = true"))
		look("approval")
		enter(play.browseAs(pixonce.RoleAdmin))
		b.open("/sandbox")
		look("sandbox")
	}
}

// troubledCopy serves a copy of a database that has payouts waiting, and has missed one.
func troubledCopy(t *testing.T) (r *rig, waiting payment.Operation) {
	database := sqlite(t)
	original := newRig(t, database, guarded)
	original.overdraw("payout-20419")
	waiting = original.hold("payout-20420", 48900, "")
	r = original.copied(database)
	r.hold("payout-20419", 10000, "shop-payout-20419")
	r.hold("payout-20421", 7350, "")
	must(r.books.PortalPayout(125000, biasMail))
	return r, waiting
}

type stop struct{ name, path string }

// marketplace plays a day's business, and lists the pages that show it.
func marketplace(r *rig) []stop {
	ctx := r.t.Context()
	finance := r.signIn(pixonce.RoleWrite)
	finance.confirm(finance.preview("repasses-janeiro", payouts), "twins", "on")
	r.until("the batch ends", func() bool { return finance.get("/batches/repasses-janeiro").says("All paid") })

	r.fund("loja-da-ana", 500000)
	r.adapter.Script(direct.Send, direct.LostReply)
	r.adapter.Script(direct.Lookup, direct.ErrorBefore, direct.ErrorBefore, direct.ErrorBefore)
	story := r.pay(payment.WithdrawalRequest{ExternalID: "payout-20417", Amount: 128450, PixKey: anasCPF, PixKeyType: pix.KeyCPF,
		Wallet: "loja-da-ana", Description: "Vendas da semana"})
	failed := r.pay(payment.WithdrawalRequest{ExternalID: strings.Repeat("long-id-", 12), Amount: pix.MaxAmount, PixKey: "+5511987654321",
		Wallet: strings.Repeat("wallet", 16), Metadata: []byte(`{"order": 8812, "buyer": "` + biasMail + `"}`)})
	r.adapter.Script(direct.Send, direct.Pending)
	must(r.Withdraw(ctx, payment.WithdrawalRequest{ExternalID: "payout-20418", Amount: 31990, PixKey: biasMail, Wallet: "loja-da-ana"}))
	charge := must(r.Deposit(ctx, payment.DepositRequest{ExternalID: "order-5531", Amount: 8990, TaxID: anasCPF, Wallet: "loja-da-ana"}))
	stray := r.stray(25000)
	must(r.books.ReceivePix(books.Payment{Amount: 412000, Payer: anasCPF}))
	must(r.books.Return(story.EndToEndID, 1000))
	return []stop{
		{"operation", pathOf(story)}, {"reconciliation", fmt.Sprint("/reconciliations/", r.reconcile().ID)},
		{"overview", "/"}, {"operations", "/operations"}, {"failed", pathOf(failed)}, {"charge", pathOf(charge.Operation)},
		{"cases", "/cases"}, {"case", "/cases/" + stray.ID}, {"pix", "/pix/" + string(stray.Movement.EndToEndID)},
		{"wallets", "/wallets"}, {"wallet", "/wallet?id=loja-da-ana"}, {"batches", "/batches"}, {"batch", "/batches/repasses-janeiro"},
		{"reconciliations", "/reconciliations"}, {"audit", "/audit"}, {"error", "/nowhere"}, {"resume", "/resume"},
	}
}
