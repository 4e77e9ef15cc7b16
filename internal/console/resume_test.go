package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestTheBacklogHoldsOnlyWhatWouldBeSent(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		r, ctx := newRig(t, database), t.Context()
		if empty := must(r.Backlog(ctx)); empty.Count != 0 || empty.Sample == nil {
			t.Errorf("got %+v", empty)
		}
		must(r.Deposit(ctx, payment.DepositRequest{ExternalID: "order", Amount: 7}))
		check(r.Pause(ctx))
		for i := range 13 {
			must(r.Withdraw(ctx, payment.WithdrawalRequest{ExternalID: fmt.Sprint("w", i), Amount: 100, PixKey: biasMail}))
		}
		must(r.Cancel(ctx, "w12"))
		got := must(r.Backlog(ctx))
		if got.Count != 12 || got.Total != 1200 || len(got.Sample) != 10 || got.Sample[0].ExternalID != "w11" || got.Sample[9].ExternalID != "w2" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestABatchAfterResumeMustSayWhetherItIsNew(t *testing.T) {
	for answer, logged := range map[string]string{"neverGiven": "confirmed as never given", "on": "confirmed after a restore"} {
		r := newRig(t, sqlite(t))
		check(r.Recover(t.Context()))
		check(r.Resume(t.Context(), must(r.Backlog(t.Context()))))
		admin := r.signIn(pixonce.RoleAdmin)
		preview := admin.preview("january", payouts).has("never given before")
		admin.confirm(preview, "twins", "on").is(http.StatusConflict)
		admin.confirm(preview, "twins", "on", "afterRestore", answer).has("The batch is stored")
		admin.get("/audit").has(logged)
	}
}

func TestAPlainPostResumesAPauseButNoLaterRecovery(t *testing.T) {
	r := newRig(t, sqlite(t))
	admin := r.signIn(pixonce.RoleAdmin)
	admin.post("/pause", "all", "1").has("Payouts and charges are paused")
	r.hold("first", 100, "")
	admin.post("/resume", "epoch", admin.get("/resume").lacks("Check now").value("epoch")).has("Sending has resumed")
	r.settled("first")
	admin.get("/audit").has("1 payments, R$ 1,00")

	check(r.PauseAll(t.Context()))
	r.hold("waits", 7350, "")
	paused := admin.get("/resume").has("R$ 73,50", "waits")
	check(r.Recover(t.Context()))
	again := admin.submit(paused, "/resume", "nothingLost", "1").is(http.StatusConflict)
	again.has("entered recovery since you looked", "an operator declared", "went back to", "no charge is made").lacks(`name="nothingLost"`)
	r.hold("waits", 7350, "") // the backend repeats it
	r.wantPaidOut(100)
	admin.post("/resume", "epoch", again.value("epoch")).has("Sending has resumed", "is looked up at the provider before")
	r.settled("waits")
	r.wantPaidOut(100, 7350)
	admin.search("waits").has("The database entered recovery", "The request was repeated after the recovery")
	if r.audited("gateway.resume") != 2 {
		t.Error("the log lacks a line")
	}
}

func TestAResumeShowsWhatLeavesAndWhatWaits(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		r := newRig(t, database, shortTimeout)
		r.overdraw("short")
		r.hold("forgotten", 200, "")
		check(r.Recover(t.Context()))
		r.hold("short", 10000, "shop-short")
		r.hold("new", 500, "")

		admin := r.signIn(pixonce.RoleAdmin)
		page := admin.submit(admin.get("/resume"), "/resume/check").has("Rows compared", "nothing that stops a resume")
		for id, want := range map[string]string{"leaving": "R$ 5,00", "unconfirmed": "R$ 2,00", "overdrawn": "R$ 100,00"} {
			if got := page.find(`(?s)id="` + id + `".*?(R\$ [\d,]+)`); got != want {
				t.Errorf("%s is %s, want %s", id, got, want)
			}
		}
		for range 2 {
			admin.submit(page, "/resume").has("Sending has resumed")
		}
		r.settled("new")
		r.waitsAs("forgotten", payment.Unconfirmed)
		r.waitsAs("short", payment.Overdrawn)
		r.wantPaidOut(500, 3000) // the second is the return
		if admin.get("/audit").has("1 payments, R$ 5,00"); r.audited("gateway.resume") != 1 {
			t.Error("a second click is in the log")
		}
	})
}

// leaving finds the total and the count that the resume page announces.
const leaving = `id="leaving">.*?<dd>(.*?)</small>`

func TestADraftCountsAsLeavingAndAPaymentInDoubtDoesNot(t *testing.T) {
	var blind atomic.Bool
	var r *rig
	adapter := direct.New(books.New(books.Options{}), direct.Options{Faults: func(call direct.Call) direct.Fault {
		switch {
		case call.Method == direct.Lookup && call.Order.Amount == 100 && blind.Load():
			return direct.ErrorBefore
		case call.Method == direct.Send && call.Order.Amount == 100:
			return direct.LostReply
		case call.Method == direct.Send && blind.Load():
			check(r.Pause(t.Context()))
			return direct.LeftDraft
		}
		return direct.None
	}})
	blind.Store(true)
	r = rigOn(t, sqlite(t), adapter)
	must(r.Withdraw(t.Context(), payment.WithdrawalRequest{ExternalID: "paid", Amount: 100, PixKey: biasMail}))
	r.until("it is paid", func() bool { return len(r.paidOut()) == 1 })
	draft := must(r.Withdraw(t.Context(), payment.WithdrawalRequest{ExternalID: "draft", Amount: 2500, PixKey: biasMail})).Operation
	admin := r.signIn(pixonce.RoleAdmin)
	r.until("the draft is known", func() bool { return admin.get(pathOf(draft)).says("awaiting our approval") })

	page := admin.get("/resume").has("Outcome unknown", "R$ 1,00")
	if got := page.find(leaving); got != "R$ 25,00<small>1 payment" {
		t.Errorf("it announces %s", got)
	}
	r.wantPaidOut(100)
	blind.Store(false)
	admin.submit(page, "/resume")
	r.settled("draft")
	r.settled("paid")
	r.wantPaidOut(100, 2500)
}

func TestNothingLostIsAChoiceWithItsOwnBacklog(t *testing.T) {
	r := newRig(t, sqlite(t))
	r.hold("open", 700, "")
	check(r.Recover(t.Context()))
	admin := r.signIn(pixonce.RoleAdmin)
	if total := admin.get("/resume").has("Will wait for confirmation").find(leaving); total != "R$ 0,00<small>0 payments" {
		t.Errorf("%s would leave unconfirmed", total)
	}
	page := admin.submit(admin.get("/resume?nothingLost=1"), "/resume/check").has("all its history").lacks("Will wait for confirmation")
	admin.submit(page, "/resume").has("Sending has resumed").lacks(`id="wary"`)
	r.settled("open")
	r.wantPaidOut(700)
	admin.get("/audit").has("1 payments, R$ 7,00; nothing lost")
}

func TestNothingLostCannotBeForcedAgainstProof(t *testing.T) {
	r := newRig(t, sqlite(t))
	check(r.Recover(t.Context()))
	admin := r.signIn(pixonce.RoleAdmin)
	page := admin.get("/resume?nothingLost=1")
	must(r.books.Place(books.Order{Kind: books.Payout, Key: "7d3c1f0a-2b4e-4c6d-8e9f-0a1b2c3d4e5f", Amount: 900, PixKey: biasMail}, books.Pay))
	admin.submit(page, "/resume").is(http.StatusConflict).has("cannot declare", "does not remember sending").lacks("/resume/force")
	admin.get("/resume").lacks("Nothing was lost")
}

func TestForcingOverridesOnlyTheObjectionsShown(t *testing.T) {
	r := newRig(t, sqlite(t))
	check(r.Recover(t.Context()))
	stray := must(r.books.PortalPayout(4000, biasMail))
	admin := r.signIn(pixonce.RoleAdmin)
	admin.acceptLanguage = "pt"
	first := admin.submit(admin.get("/resume").has("As cobranças continuam"), "/resume").is(http.StatusConflict)
	first.has("não foram retomados", "Houve saída de R$ 40,00", string(stray.EndToEndID)).lacks("has left", `id="resume"`)

	admin.submit(first, "/resume/force", "reason", " ").is(http.StatusBadRequest).has("Motivo: é obrigatório", "R$ 40,00")
	admin.submit(first, "/resume/force", "reason", "x", "objectionAmount", "all").is(http.StatusBadRequest)
	admin.post("/resume/force", "epoch", first.value("epoch"), "reason", "unseen").is(http.StatusConflict)
	must(r.books.PortalPayout(100, biasMail))
	r.reconcile()
	second := admin.submit(first, "/resume/force", "reason", "pago no portal").is(http.StatusConflict).has("valor maior", "R$ 41,00", "pago no portal")
	if !must(r.Backlog(t.Context())).Recovering {
		t.Fatal("the recovery has ended")
	}
	admin.submit(second, "/resume/force", "reason", "pago no portal").has("Os envios foram retomados")
	admin.get("/audit").has("forced (unexplained_payout): pago no portal")
}

func TestASlowCheckOutlastsTheServersWriteTimeout(t *testing.T) {
	const writeTimeout = 500 * time.Millisecond
	var slow atomic.Bool
	r := rigOn(t, sqlite(t), direct.New(books.New(books.Options{}), direct.Options{Faults: func(call direct.Call) direct.Fault {
		if call.Method == direct.Balance && slow.Swap(false) {
			time.Sleep(2 * writeTimeout)
		}
		return direct.None
	}}))
	admin := r.signIn(pixonce.RoleAdmin)
	hasty := httptest.NewUnstartedServer(r.Handler())
	hasty.Config.WriteTimeout = writeTimeout
	hasty.Start()
	defer hasty.Close()
	hurried := *admin
	hurried.url = hasty.URL + "/console"

	for _, path := range []string{"/resume/check", "/resume"} {
		check(r.Recover(t.Context()))
		slow.Store(true)
		if hurried.submit(admin.get("/resume"), path).is(http.StatusOK); slow.Load() {
			t.Errorf("%s did not ask the provider", path)
		}
	}
}

// copied closes a guarded gateway, and serves a copy of its file.
func (r *rig) copied(database string) *rig {
	check(r.Close())
	elsewhere := sqlite(r.t)
	check(os.WriteFile(elsewhere, must(os.ReadFile(database)), 0o600))
	return rigOn(r.t, elsewhere, r.adapter, guarded, shortTimeout)
}

func TestACopySaysToStopTheOriginal(t *testing.T) {
	database := sqlite(t)
	original := newRig(t, database, guarded)
	original.signIn(pixonce.RoleRead).get("/").has("this database is new")
	admin := original.copied(database).signIn(pixonce.RoleAdmin)
	admin.get("/").has("may be a copy", "no charge is made").lacks("Charges are still made")
	admin.get("/audit").has("Put the database into recovery", "· pixonce", "not in the file")
	page := admin.get("/resume").has("not in the file", "Stop the original", "The original is stopped")
	admin.submit(page, "/resume").has("Sending has resumed").lacks("may be a copy")
}

func TestAPauseStopsChargesOnlyWhenAskedTo(t *testing.T) {
	r := newRig(t, sqlite(t))
	admin := r.signIn(pixonce.RoleAdmin)
	admin.post("/pause").has("Payouts are paused", "Charges are still made")
	must(r.Deposit(t.Context(), payment.DepositRequest{ExternalID: "order", Amount: 100}))
	r.until("the charge is made", func() bool { return must(r.Operation(t.Context(), "order", 0)).BRCode != "" })
	admin.post("/pause", "all", "1").has("Payouts and charges are paused").lacks("Pause payouts")
	admin.post("/pause").has("Payouts and charges are paused") // a stale tab lifts nothing
}

func TestTheResumePageKeepsUpAndTheResultSaysWhatLeft(t *testing.T) {
	r := newRig(t, sqlite(t))
	r.hold("small", 3000, "")
	b := r.browseAs(pixonce.RoleAdmin)
	b.open("/resume")
	b.sees("Charges are still made", "R$ 30,00")
	r.hold("large", 300000, "")
	check(r.PauseAll(t.Context()))
	b.sees("Payouts and charges are paused", "R$ 3.030,00")

	b.do(b.script("refresh = async () => {}")) // the next one comes too late for the page
	r.hold("last", 100, "")
	b.press("#resume")
	b.sees("Sending has resumed. Released: 3 payments, totalling R$ 3.031,00")
	b.open("/audit")
	b.sees("3 payments, R$ 3.031,00")
}
