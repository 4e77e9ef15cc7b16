package console

import (
	"compress/flate"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/pixonce/pixonce/internal/batch"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

var errNoFile = refusal{http.StatusBadRequest, "batch.no_file"}

func batchPath(name string) string { return Root + "/batches/" + name }

func (c *console) batches(v *visit) error { return c.showBatches(v, nil) }

func (c *console) showBatches(v *visit, refused error) error {
	found, err := c.Batches.List(v.Context(), v.paging())
	if err != nil {
		return err
	}
	return c.render(v, page{name: "batches", section: "batches", title: v.say("nav.batches"), refused: refused, address: Root + "/batches", data: struct {
		payment.Page[payment.Batch]
		Name string
	}{found, v.Form.Get("name")}})
}

func (c *console) previewBatch(v *visit) error {
	files, err := v.batchFiles()
	if err != nil {
		return err
	} else if files.Payouts == nil {
		return c.showBatches(v, errNoFile)
	}
	return c.showPreview(v, files, nil)
}

// batchFiles gives each file as it was just chosen, or else as the last preview sealed it.
func (v *visit) batchFiles() (files payment.BatchUpload, err error) {
	if files.Payouts, err = v.file("file", "sealed", payoutfile.MaxBytes); err != nil {
		return files, err
	}
	files.Choices = v.batchChoices()
	files.Result, err = v.file("result", "sealedResult", batch.MaxResultBytes)
	return files, err
}

// ignoreChoice stands where a field does in FIELD=TITLE, so that one list offers all that a column can be.
const ignoreChoice = "ignore"

func (v *visit) batchChoices() payment.BatchChoices {
	choices := payment.BatchChoices{Sheet: v.field("sheet"), HiddenRows: payment.HiddenRowsChoice(v.field("hiddenRows"))}
	if shown := v.field("shownSheet"); shown != "" && choices.Sheet != "" && choices.Sheet != shown {
		return payment.BatchChoices{Sheet: choices.Sheet} // the other answers were about another sheet
	}
	for _, choice := range v.PostForm["column"] {
		if title, ignored := strings.CutPrefix(choice, ignoreChoice+"="); ignored {
			choices.IgnoreColumns = append(choices.IgnoreColumns, title)
		} else if choice != "" {
			choices.Columns = append(choices.Columns, choice)
		}
	}
	return choices
}

// columnChoice is a column of the preview, with what the person has said that it is.
type columnChoice struct {
	payment.BatchColumn
	Chosen string // a field, ignoreChoice, or ""
}

func columnChoices(columns []payment.BatchColumn, given payment.BatchChoices) (shown []columnChoice) {
	for _, column := range columns {
		choice := columnChoice{BatchColumn: column}
		if slices.Contains(given.IgnoreColumns, column.Title) {
			choice.Chosen = ignoreChoice
		} else if slices.Contains(given.Columns, column.ReadAs+"="+column.Title) {
			choice.Chosen = column.ReadAs
		}
		shown = append(shown, choice)
	}
	return shown
}

// file gives nil if the form has neither field.
func (v *visit) file(chosen, sealed string, limit int64) ([]byte, error) {
	if upload, _, err := v.FormFile(chosen); err == nil {
		defer upload.Close()
		return io.ReadAll(upload)
	} else if v.field(sealed) == "" {
		return nil, nil
	}
	packed, err := v.token.unseal(sealedFile, v.field(sealed))
	if err != nil {
		return nil, errUnreadable
	}
	file, err := io.ReadAll(io.LimitReader(flate.NewReader(strings.NewReader(packed)), limit+1))
	if err != nil {
		return nil, errUnreadable
	}
	return file, nil
}

func (v *visit) sealFile(file []byte) string {
	var packed strings.Builder
	packer, _ := flate.NewWriter(&packed, flate.BestSpeed) // nothing here can fail: it writes to memory
	_, _ = packer.Write(file)
	_ = packer.Close()
	return v.token.seal(sealedFile, packed.String())
}

// showPreview puts the files themselves, sealed, into the form that confirms them. So a preview stores
// nothing, and any node can take the confirmation.
func (c *console) showPreview(v *visit, files payment.BatchUpload, refused error) error {
	preview, err := c.Batches.PreviewFiles(v.Context(), v.field("name"), batch.InMemory(files))
	if refused == nil && payment.CodeOf(err) == payment.InvalidRequest && payoutfile.CheckChoices(files.Choices) != nil {
		// Such as two columns for one field. The person keeps the file, and chooses again.
		files.Choices = payment.BatchChoices{Sheet: files.Choices.Sheet}
		return c.showPreview(v, files, err)
	} else if err != nil {
		return c.showBatches(v, err)
	}
	for i := range preview.Rows {
		maskRow(&preview.Rows[i])
	}
	shown := struct {
		payment.BatchPreview
		Sealed, SealedResult string
		Given                payment.BatchChoices
		Choices              []columnChoice
		Fields               []string
	}{BatchPreview: preview, Given: files.Choices, Choices: columnChoices(preview.Columns, files.Choices), Fields: payoutfile.Fields()}
	if len(preview.Columns) > 0 || preview.Sheet != "" {
		shown.Sealed = v.sealFile(files.Payouts)
	}
	if preview.Result != nil {
		shown.SealedResult = v.sealFile(files.Result)
	}
	return c.render(v, page{name: "preview", section: "batches", title: v.say("batch.preview"), refused: refused,
		address: Root + "/batches", data: shown})
}

func (c *console) payBatch(v *visit) error {
	files, err := v.batchFiles()
	count, countErr := strconv.ParseInt(v.field("count"), 10, 64)
	total, totalErr := strconv.ParseInt(v.field("total"), 10, 64)
	if errors.Join(err, countErr, totalErr) != nil || files.Payouts == nil {
		return errUnreadable
	}
	stored, replayed, err := c.Batches.PayFiles(v.Context(), v.field("name"), batch.InMemory(files), payment.BatchConfirmation{
		Count: count, Total: pix.Amount(total), Digest: v.field("digest"), ResultDigest: v.field("resultDigest"),
		Twins: v.field("twins") != "", LookAlikes: v.field("lookAlikes") != "",
		AfterRestore: v.field("afterRestore") == "on", NeverGiven: v.field("afterRestore") == "neverGiven",
	}, v.who.String())
	switch code := payment.CodeOf(err); {
	case code == payment.Conflict || code == payment.InvalidRequest:
		// A new preview says what is wrong now, line by line.
		return c.showPreview(v, files, refusal{refusedWith[code], "batch.unconfirmed"})
	case code == payment.Unavailable && files.Result != nil:
		// A new preview says how long to wait, and keeps both files for the next try.
		return c.showPreview(v, files, refusal{http.StatusServiceUnavailable, "batch.not_yet"})
	case err != nil:
		return err
	case len(stored.TooLate) > 0:
		return c.showBatch(v, stored) // a redirect would lose those lines
	case replayed:
		return v.done(batchPath(stored.Name), "done.replayed")
	default:
		return v.done(batchPath(stored.Name), "done.stored")
	}
}

func (c *console) batch(v *visit) error {
	stored, err := c.Batches.Get(v.Context(), v.PathValue("name"))
	if err != nil {
		return err
	}
	return c.showBatch(v, stored)
}

func (c *console) showBatch(v *visit, stored payment.Batch) error {
	return c.render(v, page{name: "batch", section: "batches", title: v.say("field.batch") + " " + stored.Name,
		address: batchPath(stored.Name), data: stored})
}

// progress says how a batch stands. One that has ended looks well only if every row was paid.
func (l language) progress(b payment.Batch) badge {
	switch unpaid := b.Count - b.Succeeded.Count; {
	case b.State == payment.BatchRunning && b.Waiting != "":
		return badge{l.say("batch.stalled"), warn}
	case b.State == payment.BatchRunning:
		return badge{l.term("batch_state", b.State), busy}
	case b.State == payment.BatchHeld:
		return badge{l.term("batch_state", b.State), warn}
	case unpaid > 0:
		return badge{l.count("unpaid", unpaid), bad}
	default:
		return badge{l.term("batch_state", b.State), good}
	}
}

func (c *console) exportResult(v *visit) error { return c.sendResult(v, false) }

func (c *console) revealResult(v *visit) error { return c.sendResult(v, true) }

func (c *console) sendResult(v *visit, reveal bool) error {
	batch, err := c.Batches.Get(v.Context(), v.PathValue("name"))
	if err != nil {
		return err
	}
	mask := maskResult
	if reveal {
		if err := c.audit(v, "batch.reveal", batch.Name, ""); err != nil {
			return err
		}
		mask = nil
	}
	v.offerCSV(batch.Name + "-result")
	if err := c.Batches.WriteResult(v.Context(), batch.Name, v.w, mask); err != nil {
		c.breakOff(v, err)
	}
	return nil
}
