package client

import (
	"bytes"
	"context"
	"mime/multipart"
	"net/http"
	"strconv"
	"time"

	"github.com/pixonce/pixonce/payment"
)

// fileWait allows for a large file to travel, wait its turn, and be read.
const fileWait = 75 * time.Second

// PreviewBatch says what paying a CSV or xlsx file under a name would do. It stores nothing.
func (c *Client) PreviewBatch(ctx context.Context, name string, file []byte) (payment.BatchPreview, error) {
	return c.PreviewBatchUpload(ctx, name, payment.BatchUpload{Payouts: file})
}

// PreviewBatchUpload is PreviewBatch with answers to an earlier preview's questions, or after a restore with
// the result file of the run that the gateway may have forgotten.
func (c *Client) PreviewBatchUpload(ctx context.Context, name string, given payment.BatchUpload) (payment.BatchPreview, error) {
	path, err := pathTo("batches", "name", name)
	if err != nil {
		return payment.BatchPreview{}, err
	}
	r := upload(path+"/preview", given)
	r.storesNothing = true
	preview, _, err := call(ctx, c, r, func(p payment.BatchPreview) bool { return p.Name == name && p.Digest != "" })
	return preview, err
}

// PayBatch stores a previewed file under a name, and reports whether it had been stored before. The
// gateway then pays it by itself. After ErrUnknown, repeat the call with the same name.
func (c *Client) PayBatch(ctx context.Context, name string, file []byte, confirmed payment.BatchConfirmation) (batch payment.Batch, replayed bool, err error) {
	return c.PayBatchUpload(ctx, name, payment.BatchUpload{Payouts: file}, confirmed)
}

// PayBatchUpload is PayBatch for what PreviewBatchUpload showed. The gateway first cancels the rows that
// the result reports as unpaid, which it can do only once the preview's Result.WaitSeconds have passed.
func (c *Client) PayBatchUpload(
	ctx context.Context, name string, given payment.BatchUpload, confirmed payment.BatchConfirmation,
) (batch payment.Batch, replayed bool, err error) {
	path, err := pathTo("batches", "name", name)
	if err != nil {
		return batch, false, err
	}
	r := upload(path, given).
		with("count", strconv.FormatInt(confirmed.Count, 10)).with("total", strconv.FormatInt(int64(confirmed.Total), 10)).
		with("digest", confirmed.Digest).with("twins", strconv.FormatBool(confirmed.Twins)).
		with("lookAlikes", strconv.FormatBool(confirmed.LookAlikes)).with("afterRestore", strconv.FormatBool(confirmed.AfterRestore)).
		with("neverGiven", strconv.FormatBool(confirmed.NeverGiven)).with("resultDigest", confirmed.ResultDigest)
	batch, header, err := call(ctx, c, r, isBatch(name))
	return batch, header.Get("Idempotent-Replayed") == "true", err
}

// Batch gives a batch and its progress.
func (c *Client) Batch(ctx context.Context, name string) (payment.Batch, error) {
	path, err := pathTo("batches", "name", name)
	if err != nil {
		return payment.Batch{}, err
	}
	return get(ctx, c, request{path: path}, isBatch(name))
}

// Batches lists batches, newest first.
func (c *Client) Batches(ctx context.Context, paging payment.Paging) (payment.Page[payment.Batch], error) {
	return list[payment.Batch](ctx, c, request{path: "/v1/batches"}, paging)
}

// BatchResult gives each row's status as CSV, in the order of the stored file.
func (c *Client) BatchResult(ctx context.Context, name string) ([]byte, error) {
	path, err := pathTo("batches", "name", name)
	if err != nil {
		return nil, err
	}
	return get(ctx, c, request{path: path + "/result", wait: fileWait}, func(csv file) bool {
		return bytes.HasPrefix(csv, []byte("\uFEFFline;"))
	})
}

func upload(path string, given payment.BatchUpload) request {
	r := request{method: http.MethodPost, path: path, body: given.Payouts, contentType: "application/octet-stream", wait: fileWait}
	r = r.with("sheet", given.Choices.Sheet).with("hiddenRows", string(given.Choices.HiddenRows))
	r.query["column"], r.query["ignoreColumn"] = given.Choices.Columns, given.Choices.IgnoreColumns
	if given.Result == nil {
		return r
	}
	// Nothing here can fail: it writes to memory.
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, _ := form.CreateFormFile("file", "file")
	_, _ = part.Write(given.Payouts)
	part, _ = form.CreateFormFile("result", "result")
	_, _ = part.Write(given.Result)
	_ = form.Close()
	r.body, r.contentType = body.Bytes(), form.FormDataContentType()
	return r
}

func isBatch(name string) func(payment.Batch) bool {
	return func(batch payment.Batch) bool { return batch.Name == name && batch.State != "" }
}
