package console_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

// inDoubt leaves a withdrawal whose first send is still on its way, and whose second was refused.
func (r *rig) inDoubt() (casePath string) {
	r.adapter.Script(direct.Send, direct.LateRequest, direct.Refused)
	must(r.Withdraw(r.t.Context(), payment.WithdrawalRequest{ExternalID: "late", Amount: 100, PixKey: biasMail}))
	return "/cases/" + r.openCase(payment.CaseRefusedInDoubt).ID
}

func (r *rig) wantLateToBe(want payment.Status) {
	r.t.Helper()
	if got := must(r.Operation(r.t.Context(), "late", 0)).Status; got != want {
		r.t.Fatalf("the withdrawal is %s, want %s", got, want)
	}
}

func TestNotPaidAsksAgainWhileASendMayLand(t *testing.T) {
	r := newRig(t, sqlite(t))
	b := r.browseAs(pixonce.RoleAdmin)
	b.open(r.inDoubt())
	b.sees("proves nothing yet", "Waiting is safe")
	b.do(chromedp.Click(chromedp.CSS("#not_paid summary")))
	b.load(chromedp.SendKeys(chromedp.CSS("#not_paid [name=reason]"), "Not on the statement"+kb.Enter))
	b.sees("may still arrive", "may be paid twice", "I have read the warning")
	if evaluate[bool](b, "document.querySelector('#not_paid form').checkValidity()") {
		t.Error("the warning is accepted beforehand")
	}
	r.wantLateToBe(payment.Pending)
	b.do(chromedp.Click(chromedp.CSS("[name=mayStillPay]")))
	b.press("#not_paid button")
	b.sees("The case is resolved", "Not on the statement")
	r.wantLateToBe(payment.Failed)
}

func TestAnAcceptedWarningCoversNoOther(t *testing.T) {
	var down atomic.Bool
	r := rigOn(t, sqlite(t), direct.New(books.New(books.Options{}), direct.Options{Faults: func(call direct.Call) direct.Fault {
		if call.Method == direct.Lookup && down.Load() {
			return direct.ErrorBefore
		}
		return direct.None
	}}))
	admin, path := r.signIn(pixonce.RoleAdmin), r.inDoubt()
	admin.acceptLanguage = "pt"
	notPaid := func(accepted string) reply {
		return admin.post(path+"/resolve", "action", "not_paid", "reason", "extrato", "mayStillPay", accepted).is(http.StatusConflict)
	}
	accepted := notPaid("on").has("ficou sem resposta ainda pode chegar. Aguardar é seguro").value("mayStillPay")
	down.Store(true)
	notPaid(accepted).has("não informou se tem este pagamento")
	r.wantLateToBe(payment.Pending)

	r.adapter.Land(0, direct.None)
	down.Store(false)
	notPaid(accepted)
	r.wantLateToBe(payment.Succeeded)
	r.wantPaidOut(100)
}

func TestPaidRefusesAnIDThatIsCutShort(t *testing.T) {
	r := newRig(t, sqlite(t))
	admin, path := r.signIn(pixonce.RoleAdmin), r.inDoubt()
	admin.acceptLanguage = "pt"
	admin.post(path+"/resolve", "action", "paid", "reason", "extrato", "endToEndId", "E12345678202701041200abcdefghij").
		is(http.StatusBadRequest).has("precisa ser o id inteiro")
	r.wantLateToBe(payment.Pending)
}
