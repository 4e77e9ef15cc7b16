package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
)

func TestABatchOverHTTP(t *testing.T) {
	r := newRig(t)
	ctx, stop := context.WithCancel(t.Context())
	var feeder sync.WaitGroup
	feeder.Go(func() { r.batches.Run(ctx) })
	defer feeder.Wait()
	defer stop()

	const file = "Chave Pix;Valor\n" + payee + ";10,00\n" + payee + ";10,00\n"
	preview := parse[payment.BatchPreview](r.post("/v1/batches/maio/preview", file).is(200))
	pay := fmt.Sprintf("/v1/batches/maio?count=%d&total=%d&digest=%s", preview.Count, preview.Total, preview.Digest)
	r.post("/v1/batches/maio", file).refused(400, payment.InvalidRequest, "count")
	r.post(pay, file).refused(409, payment.Conflict, "twins")
	r.post(pay+"&twins=yes", file).refused(400, payment.InvalidRequest, "twins")
	r.post(pay+"&twins=true", file+payee+";1,00\n").refused(409, payment.Conflict, "digest")
	r.get("/v1/batches/maio").refused(404, payment.NotFound)
	r.get("/v1/batches/maio/result").refused(404, payment.NotFound)
	r.storedNothing()

	r.post(pay+"&twins=true", file).is(201)
	r.post(pay, file).is(200)
	r.post("/v1/batches/maio/preview", file+payee+";1,00\n").refused(409, payment.Conflict)
	r.until(func() bool { return list[payment.Batch](r.get("/v1/batches")).Data[0].State == payment.BatchDone })
	equal(t, "paid rows", strings.Count(string(r.get("/v1/batches/maio/result").is(200).body), "SUCCEEDED"), 2)
	equal(t, "payouts", r.payouts(), 2)
	equal(t, "audit", list[access.AuditEntry](r.as(access.Admin, "GET /v1/audit?limit=1", "")).Data[0].Action, "batch.reveal")
}

// form is a multipart body of pairs of a name and a file, as the arguments that follow a path in rig.post.
func form(parts ...string) (body, header, contentType string) {
	var text strings.Builder
	writer := multipart.NewWriter(&text)
	for pair := range slices.Chunk(parts, 2) {
		must(io.WriteString(must(writer.CreateFormFile(pair[0], "x.csv")), pair[1]))
	}
	must(0, writer.Close())
	return text.String(), "Content-Type", writer.FormDataContentType()
}

func TestABatchTakesTheResultOfAForgottenRunAsASecondPart(t *testing.T) {
	const file = "ID;Chave Pix;Valor\nw1;" + payee + ";10,00\nw2;" + payee + ";20,00\n"
	const result = "externalId;status\nw1;SUCCEEDED\nw2;FAILED\n"
	const previewPath = "/v1/batches/maio/preview"
	r := newRig(t)
	post := func(path string, parts ...string) reply {
		body, header, contentType := form(parts...)
		return r.post(path, body, header, contentType)
	}
	post(previewPath, "file", file).is(200)
	post(previewPath, "file", file, "result", result).refused(409, payment.Conflict, "result")

	must(0, r.engine.Do(t.Context(), core.Recover{}))
	post(previewPath, "result", result).refused(400, payment.InvalidRequest, "file")
	post(previewPath, "file", file, "results", result).refused(400, payment.InvalidRequest, "file")
	post(previewPath, "file", file, "result", result, "result", result).refused(400, payment.InvalidRequest, "file")
	post(previewPath, "file", file, "result", "").refused(400, payment.InvalidRequest, "result")
	post(previewPath, "file", file, "result", result+"other;FAILED\n").refused(400, payment.InvalidRequest, "result")
	whole, header, contentType := form("file", file, "result", result)
	for cut := range len(whole) - len("\r\n") {
		// No cut may pass for a form that has the result.
		got := r.post(previewPath, whole[:cut], header, contentType)
		if got.status == 200 && parse[payment.BatchPreview](got).Result != nil {
			t.Fatalf("a form cut at %d bytes of %d gave %s", cut, len(whole), got.body)
		}
	}

	preview := parse[payment.BatchPreview](post(previewPath, "result", result, "file", file).is(200))
	equal(t, "unpaid", preview.Result.Unpaid, payment.Tally{Count: 1, Total: 2000})
	pay := fmt.Sprintf("/v1/batches/maio?count=2&total=3000&digest=%s&resultDigest=%s", preview.Digest, preview.Result.Digest)
	r.post(pay+"&afterRestore=true", file).refused(409, payment.Conflict, "resultDigest")
	early := post(pay, "file", file, "result", result).is(503)
	equal(t, "says when", strings.Contains(parse[Problem](early).Detail, "repeat this one in"), true)
	r.get("/v1/batches/maio").refused(404, payment.NotFound)
	r.get("/v1/operations/w2").refused(404, payment.NotFound)
}

func TestAFileThatDeclaresTooMuchIsLeftUnread(t *testing.T) {
	c := &call{Request: &http.Request{ContentLength: payoutfile.MaxBytes + 1}}
	_, err := c.upload()
	equal(t, "code", payment.CodeOf(err), payment.TooLarge)
}

func TestHalfADownloadCannotPassForTheWhole(t *testing.T) {
	r := newRig(t)
	for _, size := range []int{10, 100_000} {
		server := httptest.NewServer(New(Config{Engine: r.engine, Keys: r.keys, Logger: slog.New(slog.DiscardHandler), Metrics: func(_ context.Context, out io.Writer) error {
			_, _ = out.Write(make([]byte, size))
			return errors.New("the disk broke")
		}}))
		defer server.Close()
		request := must(http.NewRequest(http.MethodGet, server.URL+"/metrics", nil))
		request.Header.Set("Authorization", "Bearer "+r.secrets["read"])
		response, err := server.Client().Do(request)
		if err == nil {
			_, err = io.ReadAll(response.Body)
			response.Body.Close()
		}
		if err == nil {
			t.Errorf("a reply cut short at %d bytes read as whole", size)
		}
	}
}

func TestQuestionsAboutAFileAreAnsweredInTheQuery(t *testing.T) {
	r := newRig(t)
	const file = "Chave Pix;Bruto;Líquido;Taxa, em %\n" + payee + ";10,00;9,00;10\n"
	const answers = "column=amount%3DL%C3%ADquido&ignoreColumn=Bruto&ignoreColumn=Taxa,+em+%25"
	asked := parse[payment.BatchPreview](r.post("/v1/batches/maio/preview?column=amount%3DBruto", file).is(200))
	equal(t, "questions", asked.ErrorCount, 2)
	equal(t, "not read", strings.Join(asked.IgnoredColumns, "|"), "Líquido|Taxa, em %")
	r.post("/v1/batches/maio/preview?column=Bruto", file).refused(400, payment.InvalidRequest, "column")

	preview := parse[payment.BatchPreview](r.post("/v1/batches/maio/preview?"+answers, file).is(200))
	equal(t, "paid from", preview.Wallets[0], payment.WalletTally{Wallet: payment.Business, Count: 1, Total: 900})
	pay := "/v1/batches/maio?count=1&total=900&digest=" + preview.Digest
	r.post(pay+"&column=amount%3DL%C3%ADquido", file).refused(400, payment.InvalidRequest, "file")
	r.storedNothing()
	r.post(pay+"&"+answers, file).is(201)
}
