package api

import (
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

const (
	fileType = "application/octet-stream"
	csvType  = "text/csv; charset=utf-8"
)

func (s *server) batchRoutes() []route {
	whole := &huma.Schema{Type: huma.TypeInteger, Minimum: new(1.0)}
	yes := &huma.Schema{Type: huma.TypeBoolean}
	titles := &huma.Schema{Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString}}
	choices := []parameter{
		{"column", "Reads a column as a field, as in `wallet=Loja`. Repeat it for each. The fields are " +
			strings.Join(payoutfile.Fields(), ", ") + ".", titles},
		{"ignoreColumn", "Confirms that the column with this title does not bear on the payments. Repeat it for each.", titles},
		{"sheet", "The sheet to read, in a workbook that has several filled ones.", nil},
		choiceParameter("hiddenRows", "What to do with the rows that the sheet hides or filters out.",
			[]any{string(payment.SkipHiddenRows), string(payment.PayHiddenRows)}),
	}
	return []route{{
		method: http.MethodPost, path: "/v1/batches/{name}/preview", role: access.Write, handle: s.previewBatch,
		id: "previewBatch", tag: "Batches", summary: "See what paying a file would do",
		description: "The body is the CSV or xlsx file itself. After a restore it may instead be `multipart/form-data`, with that " +
			"file as the part `file` and the result file of the batch's earlier run as `result`. Nothing is stored. " +
			"A filled column that is not read, a hidden row or column, or another filled sheet is an error until a parameter settles it. " +
			"`conflict` means that the name holds other rows; with the field `result`, that no restore explains that run.",
		query: choices, upload: true, reply: reflect.TypeFor[payment.BatchPreview](), refusals: []payment.Code{payment.Conflict},
	}, {
		method: http.MethodPost, path: "/v1/batches/{name}", role: access.Write, handle: s.payBatch, creates: true,
		id: "payBatch", tag: "Batches", summary: "Store a file under a name, and pay it",
		description: "The body and the choices are those that were previewed. The same rows under the same name are a replay. " +
			"The rows that a result file reports as failed or cancelled are cancelled first. " +
			"A `conflict` names in `fields` what is not confirmed; with none, the name holds other rows.",
		query: append([]parameter{
			{"count", "Required. The preview's `count`.", whole},
			{"total", "Required. The preview's `total`.", whole},
			{"digest", "Required. The preview's `digest`.", nil},
			{"resultDigest", "Required with a result file. The preview's `result.digest`.", nil},
			{"twins", "Confirms the preview's `twins`.", yes},
			{"lookAlikes", "Confirms the `lookAlikes` of the preview that gave `digest`, and no others.", yes},
			{"afterRestore", "Vouches for the rows that no result file settles: any that failed or was cancelled in a run " +
				"which a restore wiped out is still owed, or has had its id cancelled since.", yes},
			{"neverGiven", "In place of `afterRestore`, once recovery has ended: confirms that there was no such run.", yes},
		}, choices...),
		upload: true, reply: reflect.TypeFor[payment.Batch](), refusals: []payment.Code{payment.Conflict},
	}, {
		method: http.MethodGet, path: "/v1/batches", role: access.Read,
		id: "listBatches", tag: "Batches", summary: "List batches", description: "Newest first.",
		query: pagingParameters, reply: reflect.TypeFor[payment.Page[payment.Batch]](),
		handle: paged(func(c *call, paging payment.Paging) (payment.Page[payment.Batch], error) {
			return s.Batches.List(c.Context(), paging)
		}),
	}, {
		method: http.MethodGet, path: "/v1/batches/{name}", role: access.Read,
		id: "getBatch", tag: "Batches", summary: "Get a batch and its progress", description: "The tallies may be a moment behind the operations.",
		reply: reflect.TypeFor[payment.Batch](), refusals: []payment.Code{payment.NotFound},
		handle: func(c *call) (any, error) { return s.Batches.Get(c.Context(), c.PathValue("name")) },
	}, {
		method: http.MethodGet, path: "/v1/batches/{name}/result", role: access.Read,
		id: "getBatchResult", tag: "Batches", summary: "Get each row's status, as CSV", description: "In the order, and with the line numbers, of the stored file. Each download goes to the audit log.",
		download: csvType, refusals: []payment.Code{payment.NotFound},
		handle: s.batchResult,
	}}
}

func (s *server) previewBatch(c *call) (any, error) {
	files, err := c.upload()
	if err != nil {
		return nil, err
	}
	return s.Batches.PreviewFiles(c.Context(), c.PathValue("name"), files)
}

func (s *server) payBatch(c *call) (any, error) {
	confirmed, err := c.confirmation()
	if err != nil {
		return nil, err
	}
	files, err := c.upload()
	if err != nil {
		return nil, err
	}
	batch, replayed, err := s.Batches.PayFiles(c.Context(), c.PathValue("name"), files, confirmed, c.principal.String())
	if err == nil {
		c.stored(replayed)
	}
	return batch, err
}

// batchResult is audited as the console's is, since it lists every payee unmasked.
func (s *server) batchResult(c *call) (any, error) {
	batch, err := s.Batches.Get(c.Context(), c.PathValue("name"))
	if err != nil {
		return nil, err
	}
	if err := s.Keys.Audit(c.Context(), c.principal.String(), "batch.reveal", batch.Name, ""); err != nil {
		return nil, err
	}
	return stream(func(out io.Writer) error { return s.Batches.WriteResult(c.Context(), batch.Name, out, nil) }), nil
}

func (c *call) confirmation() (confirmed payment.BatchConfirmation, err error) {
	const fromPreview = "is required, and must be the preview's"
	if confirmed.Count, err = strconv.ParseInt(c.query.Get("count"), 10, 64); err != nil {
		return confirmed, payment.Invalid("count", fromPreview)
	}
	total, err := strconv.ParseInt(c.query.Get("total"), 10, 64)
	if confirmed.Total = pix.Amount(total); err != nil {
		return confirmed, payment.Invalid("total", fromPreview+", in centavos")
	}
	if confirmed.Digest = c.query.Get("digest"); confirmed.Digest == "" {
		return confirmed, payment.Invalid("digest", fromPreview)
	}
	confirmed.ResultDigest = c.query.Get("resultDigest")
	for name, flag := range map[string]*bool{
		"twins": &confirmed.Twins, "lookAlikes": &confirmed.LookAlikes, "afterRestore": &confirmed.AfterRestore, "neverGiven": &confirmed.NeverGiven,
	} {
		if *flag = c.query.Get(name) == "true"; c.query.Has(name) && !*flag && c.query.Get(name) != "false" {
			return confirmed, payment.Invalid(name, "must be true or false")
		}
	}
	return confirmed, nil
}
