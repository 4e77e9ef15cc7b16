package console_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestSearch(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		r := newRig(t, database)
		const evp = "0c5f6e2a-7b1d-4c3e-9a8f-123456789abc"
		op := r.pay(payment.WithdrawalRequest{ExternalID: "to-cpf", Amount: 101, PixKey: anasCPF, PixKeyType: pix.KeyCPF})
		for id, key := range map[string]string{"to-mail": biasMail, "to-phone": "+5511987654321", "to-evp": evp, "to-cnpj": "11.222.333/0001-81"} {
			r.pay(payment.WithdrawalRequest{ExternalID: id, Amount: 102, PixKey: key})
		}
		r.fund("ana", 103)
		must(r.Deposit(t.Context(), payment.DepositRequest{ExternalID: "unpaid", Amount: 104, Wallet: "new-shop"}))
		stray, key := r.stray(105), op.ProviderKey.String()

		u := r.signIn(pixonce.RoleRead)
		for want, terms := range map[string][]string{
			"The money reached": {"to-cpf", ` "to-cpf" `, key, strings.ToUpper(key), strings.ReplaceAll(key, "-", ""), string(op.EndToEndID), string(op.EndToEndID) + "."},
			"to-cpf":            {anasCPF, "390.533.447-05", "390 533 447 05", "390.533.447/05", "\u200e390.533.447\u201305"},
			"to-mail":           {biasMail, "Bia.Souza@Example.com"},
			"to-phone":          {"+5511987654321", "(11) 98765-4321", "11987654321", "+55 11 9 8765-4321", "5511987654321"},
			"to-evp":            {evp, strings.ToUpper(evp)},
			"to-cnpj":           {"11222333000181", "11.222.333/0001-81"},
			"R$ 1,03":           {"ana"},
			"new-shop":          {"new-shop"},
			"In suspense":       {string(stray.Movement.EndToEndID), pix.TaxID(books.DefaultPayer).Formatted()},
			"with no deposit":   {stray.ID},
			"Nothing matches":   {"to", "%", "' OR 1=1 --", "\x00\xff", "", "00000000-0000-0000-0000-000000000000"},
		} {
			for _, term := range terms {
				t.Logf("searching for %q", term)
				u.search(term).is(http.StatusOK).has(want)
			}
		}
		found := u.search(anasCPF)
		u.get(found.find(`href="/console(/operations\?party=[^"]+)"`)).has("to-cpf").lacks("to-mail", anasCPF)
		r.signIn(pixonce.RoleWrite).get("/search?" + found.Request.URL.RawQuery).is(http.StatusGone)
	})
}

func TestEveryPageAndExportIsMaskedOnBothDatabases(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		r := newRig(t, database)
		stops := marketplace(r)
		chatty := r.pay(payment.WithdrawalRequest{ExternalID: "chatty", Amount: 100, PixKey: "+5511987654321", Description: "cpf_" + anasCPF + ", 390.533.447-05, 11987654321, " + biasMail})
		paths := []string{pathOf(chatty), "/operations.csv", "/wallets.csv", "/wallet.csv?id=loja-da-ana", "/cases.csv", "/audit.csv",
			"/batches/repasses-janeiro/result.csv", stops[1].path + "/findings.csv"}
		for _, stop := range stops {
			if stop.name != "error" {
				paths = append(paths, stop.path)
			}
		}
		admin := r.signIn(pixonce.RoleAdmin)
		personal := []string{anasCPF, "390.533.447-05", biasMail, "987654321", books.DefaultPayer, "01234567890"}
		for _, path := range paths {
			admin.get(path).is(http.StatusOK).lacks(personal...)
		}
		admin.preview("again", payouts).has("b***@example.com").lacks(personal...)
		admin.get("/batches/repasses-janeiro/result.csv").has("\uFEFFline;", "SUCCEEDED", "***.345.678-**")
		admin.get(stops[0].path).has("R$ 10,00 has been sent back", "3 times")

		admin.post(pathOf(chatty)+"/reveal").has("+5511987654321", biasMail)
		admin.post("/pix/" + string(r.stray(1).Movement.EndToEndID) + "/reveal").has(books.DefaultPayer)
		admin.post("/batches/repasses-janeiro/reveal").has(biasMail)
		for _, action := range []string{"operation.reveal", "pix.reveal", "batch.reveal"} {
			if r.audited(action) != 1 {
				t.Errorf("%s is not in the audit log once", action)
			}
		}
		for path, status := range map[string]int{
			"/operations/x": 404, "/pix/x": 404, "/cases/x": 404, "/batches/x": 404, "/reconciliations/99": 404, "/assets/x": 404,
			"/operations?after=x": 400, "/operations?from=2027-02-30": 400, "/operations?from=2027-02-02&to=2027-02-01": 400, "/operations?kind=x": 400,
			"/wallet": 400, "/wallet.csv?id=%20": 400, "/wallets?after=%00": 400, "/pix/%ff": 400,
		} {
			admin.get(path).is(status)
		}
		admin.search(strings.Repeat("x", 70_000)).is(http.StatusRequestEntityTooLarge)
	})
}

func TestABatchIsMaskedAsItsOperationsAre(t *testing.T) {
	r := newRig(t, sqlite(t))
	const evp, phone = "0c5f6e2a-7b1d-4c3e-9a8f-123456789abc", "11987654321"
	personal := []string{evp, phone, anasCPF, biasMail}
	u := r.signIn(pixonce.RoleWrite)
	preview := u.preview("chatty", "ID;Chave Pix;Valor;Descrição\na;"+evp+";1,00;para "+evp+"\nb;+55"+phone+";2,00;"+phone+" "+anasCPF+"\n")
	r.adapter.Script(direct.Send, direct.Pending, direct.Pending)
	u.confirm(preview.lacks(personal...))
	r.until("both rows are sent", func() bool { return r.adapter.Calls(direct.Send) == 2 })
	must(r.books.Fail(books.Payout, must(r.Operation(t.Context(), "a", 0)).ProviderKey.String(), "no key "+biasMail))
	r.settled("a")
	u.get("/batches/chatty/result.csv").has("no key b***@example.com").lacks(personal...)
	r.signIn(pixonce.RoleAdmin).post("/batches/chatty/reveal").has(personal...)
}

func TestAReportsExportSaysWhatItLeavesOut(t *testing.T) {
	r := newRig(t, sqlite(t))
	for range reconcile.MaxStoredFindings + 1 {
		must(r.books.ReceivePix(books.Payment{Amount: 1}))
	}
	u := r.signIn(pixonce.RoleRead)
	u.get(fmt.Sprint("/reconciliations/", r.reconcile().ID, "/findings.csv")).has("only 100 of its 101 findings")
}

func TestTheConsoleIsMountedBesideAnAPIUnderAPrefix(t *testing.T) {
	r, mux := newRig(t, sqlite(t)), http.NewServeMux()
	mux.Handle("/pix/", http.StripPrefix("/pix", r.Handler()))
	mux.Handle("/console/", r.Handler())
	server := httptest.NewServer(mux)
	defer server.Close()
	r.url = server.URL
	u := r.signIn(pixonce.RoleRead)
	u.url = server.URL + "/pix"
	u.get("/").is(http.StatusOK).has("dora-read")
}

func TestEvidenceIsForAdminsAndIsAudited(t *testing.T) {
	r := newRig(t, sqlite(t))
	check(r.Observe(t.Context(), "main", provider.Observation{Outcome: provider.Unreadable, Detail: "<b>raw " + anasCPF}))
	path := "/cases/" + must(r.Cases(t.Context(), payment.Paging{})).Data[0].ID
	r.signIn(pixonce.RoleWrite).get(path).lacks(anasCPF, "Reveal")
	admin := r.signIn(pixonce.RoleAdmin)
	admin.get(path).has("Reveal the evidence").lacks(anasCPF)
	if body := admin.post(path + "/reveal").has(anasCPF).body; strings.Contains(body, "<b>") || r.audited("case.reveal") != 1 {
		t.Error("the evidence is markup, or its reveal is not logged")
	}
}

func TestListsPageFilterAndExportWhole(t *testing.T) {
	r := newRig(t, sqlite(t))
	const count = payment.MaxPageSize + 5
	var commands []core.Command
	for i := range count {
		commands = append(commands, must(r.engine.Store().Secret().Transfer(payment.TransferRequest{
			ExternalID: fmt.Sprint("t-", i), From: payment.Business, To: fmt.Sprint("w-", i), Amount: 150, Description: "=1+1"})))
	}
	must(r.engine.DoAll(t.Context(), commands))
	r.pay(payment.WithdrawalRequest{ExternalID: "broke", Amount: 100, PixKey: biasMail, Wallet: "empty"})

	u := r.signIn(pixonce.RoleRead)
	for _, path := range []string{"/operations.csv?kind=transfer", "/wallets.csv", "/wallet.csv?id=@business"} {
		if lines := strings.Count(u.get(path).lacks(";=").body, "\n"); lines != count+1 {
			t.Errorf("%s has %d lines", path, lines)
		}
	}
	first := u.get("/operations?kind=transfer").has("t-1004<", "t-955<").lacks("t-954<", "broke")
	u.get(first.find(`rel="next" href="/console([^"]+)"`)).has("t-954<", "First page", "/operations.csv?kind=transfer").lacks("t-955<")
	day := must(r.Operation(t.Context(), "broke", 0)).CreatedAt.In(pix.Brasilia)
	u.get("/operations?status=FAILED&from=" + day.Format(time.DateOnly) + "&to=" + day.Format(time.DateOnly)).has("broke").lacks("t-1004")
	u.get("/operations?from=" + day.AddDate(0, 0, 1).Format(time.DateOnly)).has("No operation matches")
	u.acceptLanguage = "pt-BR,pt;q=0.9,en;q=0.8"
	u.get("/operations.csv?status=FAILED").has("Situação", "Saque;Falhou;1,00")
	u.get("/language/en?next=/console/cases").has("No case is open")
}

func TestAskingAgainOnlyAsks(t *testing.T) {
	r := newRig(t, sqlite(t))
	op := r.pay(payment.WithdrawalRequest{ExternalID: "w", Amount: 100, PixKey: biasMail})
	u := r.signIn(pixonce.RoleWrite)
	u.post(pathOf(op) + "/ask").has("is being asked")
	r.until("the answer shows", func() bool { return u.get(pathOf(op)).says("Asked the provider: paid") })
	if sends := r.adapter.Calls(direct.Send); sends != 1 {
		t.Errorf("%d sends", sends)
	}
}

func TestACaseRefundsOnceAndExplainsARefusal(t *testing.T) {
	r := newRig(t, sqlite(t))
	admin := r.signIn(pixonce.RoleAdmin)
	path := "/cases/" + r.stray(5000).ID
	form, otherTab := admin.get(path), admin.get(path)
	for range 2 {
		admin.post(path+"/refund", "id", form.value("id"), "amount", form.value("amount")).is(http.StatusOK).has("Refund · R$ 50,00")
	}
	admin.post(path+"/refund", "id", otherTab.value("id"), "amount", otherTab.value("amount")).is(http.StatusConflict)
	if r.settled(form.value("id")); !slices.Equal(r.paidOut(), []pix.Amount{5000}) {
		t.Errorf("the provider sent back %v", r.paidOut())
	}
	admin.get(path).has("Closed by itself")

	admin.acceptLanguage = "pt"
	admin.post("/cases/"+r.stray(1).ID+"/resolve", "action", "assign", "wallet", "joão", "reason", "enviou o comprovante").
		is(http.StatusBadRequest).has("Carteira: precisa começar com letra", "enviou o comprovante")
}

func TestABatchPaysOnlyWhatWasConfirmedAndOnce(t *testing.T) {
	r := newRig(t, sqlite(t))
	u := r.signIn(pixonce.RoleWrite)
	preview := u.preview("january", payouts)
	u.confirm(preview).is(http.StatusConflict).has("Nothing was paid", `name="twins"`)
	u.confirm(preview, "twins", "on", "total", "1").is(http.StatusConflict)
	u.confirm(preview, "twins", "on", "sealed", "x").is(http.StatusBadRequest)
	u.get("/batches/january").is(http.StatusNotFound)

	u.confirm(preview, "twins", "on").has("The batch is stored")
	u.confirm(preview, "twins", "on").has("already stored")
	u.confirm(u.preview("february", payouts), "twins", "on").is(http.StatusConflict).has(`name="lookAlikes"`)
	r.until("the batch ends", func() bool { return u.get("/batches/january").says("All paid") })
	if got := r.paidOut(); !slices.Equal(got, []pix.Amount{1000, 1000, 123456}) {
		t.Errorf("the provider paid %v", got)
	}

	u.acceptLanguage = "pt-BR"
	u.preview("march", "Chave Pix;Valor\n"+biasMail+";1.234\n").has("Linha 2", "Valor: o valor é ambíguo").lacks(`id="pay"`)
	u.preview("january", "Chave Pix;Valor\n"+biasMail+";1,00\n").is(http.StatusConflict).has("pertence a um lote com outras linhas")
	u.preview("march", "PK\x03\x04 damaged").is(http.StatusBadRequest).has("está danificado")
}

func TestOnlyAFewFilesAreHeldAtOnce(t *testing.T) {
	r := newRig(t, sqlite(t))
	u, statuses := r.signIn(pixonce.RoleWrite), make(chan int, 5)
	slow, stop := context.WithCancel(t.Context())
	defer stop()
	for range cap(statuses) {
		body, stalled := io.Pipe()
		context.AfterFunc(slow, func() { _ = stalled.Close() })
		request := must(http.NewRequestWithContext(slow, http.MethodPost, u.url+"/batches/pay", body))
		request.ContentLength = 1 << 20
		request.Header.Set("Content-Type", formType)
		go func() {
			if response, err := u.Do(request); err == nil {
				_ = response.Body.Close()
				statuses <- response.StatusCode
			}
		}()
	}
	if status := <-statuses; status != http.StatusServiceUnavailable {
		t.Fatalf("the fifth file got %d", status)
	}
	u.preview("january", payouts).is(http.StatusServiceUnavailable).has("reading other files")
	stop()
	r.until("a file is taken again", func() bool { return u.preview("january", payouts).StatusCode == http.StatusOK })
}

func TestAFileMayBeLargerThanAFormButHasALimit(t *testing.T) {
	r := newRig(t, sqlite(t))
	check(r.Pause(t.Context()))
	u, file := r.signIn(pixonce.RoleWrite), []byte("pixKey;amount\n")
	for range 5000 {
		file = fmt.Appendf(file, "%s;1,00\n", uuid.New())
	}
	u.confirm(u.preview("large", string(file))).has("The batch is stored", "of R$ 5.000,00")
	u.preview("huge", strings.Repeat("x", payoutfile.MaxBytes+1)).is(http.StatusRequestEntityTooLarge).has("split it into smaller batches")
}
