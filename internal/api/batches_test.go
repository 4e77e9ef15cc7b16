package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/pixonce/pixonce/internal/access"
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
