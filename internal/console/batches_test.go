package console_test

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/xuri/excelize/v2"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

const (
	forgottenBatch  = "ID;Chave Pix;Valor\nw1;a@example.com;1,00\nw2;b@example.com;2,00\n"
	forgottenResult = "externalId;status\nw1;PENDING\nw2;FAILED\n"
)

// recoveringRig is in a recovery in which a cancel counts after 30 poll intervals.
func recoveringRig(t *testing.T, pollInterval time.Duration) *rig {
	ledger := books.New(books.Options{})
	r := open(t, pixonce.Config{Database: sqlite(t), Providers: []pixonce.Provider{
		{Name: "main", Adapter: direct.New(ledger, direct.Options{}), Timeout: 100 * time.Millisecond, PollInterval: pollInterval},
	}})
	r.books = ledger
	check(r.engine.Do(t.Context(), core.Recover{}))
	return r
}

// attachResult sends a preview's form to a path with a result file chosen, and with the box for having none ticked.
func (u *user) attachResult(path string, preview reply, result string) reply {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, name := range []string{"csrf", "name", "digest", "count", "total", "sealed"} {
		check(form.WriteField(name, preview.value(name)))
	}
	check(form.WriteField("afterRestore", "on"))
	must(io.WriteString(must(form.CreateFormFile("result", "result.csv")), result))
	check(form.Close())
	return u.send(http.MethodPost, path, form.FormDataContentType(), &body)
}

func TestAResultFileIsShownBeforeItCountsAndWaitsForTheRecovery(t *testing.T) {
	r := recoveringRig(t, time.Minute)
	u := r.signIn(pixonce.RoleWrite)
	preview := u.preview("maio", forgottenBatch).has("I have no complete result file")
	u.attachResult("/batches/preview", preview, "externalId;status\nother;FAILED\n").is(http.StatusBadRequest).has("of another batch")

	// Choosing the file and pressing Pay at once must not pay as if there were no file.
	shown := u.attachResult("/batches/pay", preview, forgottenResult).is(http.StatusConflict).
		has("Rows that will stay unpaid: 1, for R$ 2,00", "rows still pending: 1", "before you confirm")
	u.confirm(shown, "afterRestore", "on", "sealedResult", shown.value("sealedResult"), "resultDigest", shown.value("resultDigest")).
		is(http.StatusServiceUnavailable).has("could not be confirmed yet", "before you confirm", shown.value("resultDigest"))
	u.get("/batches/maio").is(http.StatusNotFound)

	u.acceptLanguage = "pt-BR"
	u.attachResult("/batches/preview", preview, "externalId;status\nw1;FAILED\n").has("não tem o status da linha 3")
}

func TestFinanceGivesABatchAgainWithItsResultFile(t *testing.T) {
	r := recoveringRig(t, 5*time.Millisecond)
	r.until("a cancel counts", func() bool { _, err := r.Cancel(t.Context(), "probe"); return err == nil })
	result := filepath.Join(t.TempDir(), "result.csv")
	check(os.WriteFile(result, []byte(forgottenResult), 0o600))

	b := r.browseAs(pixonce.RoleWrite)
	b.upload("maio", forgottenBatch)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#earlier-result"), []string{result}))
	b.press("#use-result")
	b.sees("Rows that will stay unpaid: 1, for R$ 2,00")
	b.do(chromedp.Click(chromedp.CSS("[name=afterRestore]")))
	b.press("#pay")
	b.sees("The batch is stored", "The gateway is in recovery, and sends nothing")

	epoch := must(r.engine.Store().Gateway(t.Context())).Epoch
	check(r.engine.Do(t.Context(), &core.Resume{Epoch: epoch, Checks: []payment.ProviderCheck{{Provider: "main"}}}))
	u := r.signIn(pixonce.RoleRead)
	r.until("the batch ends", func() bool { return u.get("/batches/maio").says("1 not paid") })
	if paid := r.paidOut(); len(paid) != 1 || paid[0] != pix.Amount(100) {
		t.Errorf("the provider paid %v", paid)
	}
}

// messyWorkbook has last month's sheet, a hidden row, and a net amount beside the gross one.
func messyWorkbook() string {
	book := excelize.NewFile()
	check(book.SetSheetName("Sheet1", "Abril"))
	must(book.NewSheet("Maio"))
	for sheet, rows := range map[string][][]any{
		"Abril": {{"Chave Pix", "Valor"}, {"old@example.com", 1}},
		"Maio": {
			{"Nome", "Chave Pix", "Valor", "Líquido", "<b>Pedido</b>"},
			{"Ana", "a@example.com", 10, 8.5, 1}, {"Bia", "b@example.com", 20, 17, 2},
		},
	} {
		for i, row := range rows {
			check(book.SetSheetRow(sheet, fmt.Sprint("A", i+1), &row))
		}
	}
	check(book.SetRowVisible("Maio", 3, false))
	return must(book.WriteToBuffer()).String()
}

func TestFinanceAnswersWhatThePreviewAsks(t *testing.T) {
	r := newRig(t, sqlite(t))
	b := r.browseAs(pixonce.RoleWrite)
	choose := func(selector, value string) {
		b.do(b.script(fmt.Sprintf("document.querySelector(%q).value = %q", selector, value)))
	}
	b.upload("maio", messyWorkbook())
	b.sees("other filled sheets", "Sheet shown: Abril")
	choose("#sheet", "Maio")
	b.press("#preview-again")
	b.sees(`"Líquido" is not read`, `"<b>Pedido</b>" is not read`, "hides or filters out rows", "Sheet shown: Maio")
	if evaluate[bool](b, "!!document.querySelector('#pay')") {
		t.Fatal("it offers to pay while it has questions")
	}

	choose("#hidden-rows", "skip")
	choose("#column-2", "ignore=Valor")
	choose("#column-3", "amount=Líquido")
	choose("#column-4", "ignore=<b>Pedido</b>")
	b.press("#preview-again")
	b.sees("R$ 8,50", "Paid from", "@business")

	// A choice that is changed after the preview pays nothing until it has been shown.
	choose("#hidden-rows", "pay")
	b.press("#pay")
	b.sees("Nothing was paid", "R$ 25,50")
	choose("#hidden-rows", "skip")
	b.press("#preview-again")
	b.press("#pay")
	b.sees("The batch is stored", "All paid")
	if paid := r.paidOut(); len(paid) != 1 || paid[0] != pix.Amount(850) {
		t.Errorf("the provider paid %v", paid)
	}
}

func TestATickCoversOnlyTheLookAlikesOnItsPage(t *testing.T) {
	const file = "Chave Pix;Valor\na@example.com;1,00\n"
	r := newRig(t, sqlite(t))
	u := r.signIn(pixonce.RoleWrite)
	u.confirm(u.preview("maio", file))
	firstTab, secondTab := u.preview("extra-1", file), u.preview("extra-2", file).has("Line 2")
	u.confirm(firstTab, "lookAlikes", "on")
	u.confirm(secondTab, "lookAlikes", "on").is(http.StatusConflict).has("extra-1")
	u.get("/batches/extra-2").is(http.StatusNotFound)
}
