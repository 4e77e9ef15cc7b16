package console

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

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
	upload, _, err := v.FormFile("file")
	if err != nil {
		return c.showBatches(v, errNoFile)
	}
	defer upload.Close()
	file, err := io.ReadAll(upload)
	if err != nil {
		return err
	}
	return c.showPreview(v, file, nil)
}

// showPreview puts the file itself, sealed, into the form that confirms it. So a preview stores
// nothing, and any node can take the confirmation.
func (c *console) showPreview(v *visit, file []byte, refused error) error {
	preview, err := c.Batches.Preview(v.Context(), v.field("name"), bytes.NewReader(file))
	if err != nil {
		return c.showBatches(v, err)
	}
	for i := range preview.Rows {
		maskRow(&preview.Rows[i])
	}
	var sealed string
	if preview.ErrorCount == 0 {
		var packed strings.Builder
		packer, _ := flate.NewWriter(&packed, flate.BestSpeed) // nothing here can fail: it writes to memory
		_, _ = packer.Write(file)
		_ = packer.Close()
		sealed = v.token.seal(sealedFile, packed.String())
	}
	return c.render(v, page{name: "preview", section: "batches", title: v.say("batch.preview"), refused: refused, address: Root + "/batches", data: struct {
		payment.BatchPreview
		Sealed string
	}{preview, sealed}})
}

func (c *console) payBatch(v *visit) error {
	packed, err := v.token.unseal(sealedFile, v.field("sealed"))
	count, countErr := strconv.ParseInt(v.field("count"), 10, 64)
	total, totalErr := strconv.ParseInt(v.field("total"), 10, 64)
	if errors.Join(err, countErr, totalErr) != nil {
		return errUnreadable
	}
	file, err := io.ReadAll(io.LimitReader(flate.NewReader(strings.NewReader(packed)), payoutfile.MaxBytes+1))
	if err != nil {
		return errUnreadable
	}
	batch, replayed, err := c.Batches.Pay(v.Context(), v.field("name"), bytes.NewReader(file), payment.BatchConfirmation{
		Count: count, Total: pix.Amount(total), Digest: v.field("digest"),
		Twins: v.field("twins") != "", LookAlikes: v.field("lookAlikes") != "",
		AfterRestore: v.field("afterRestore") == "on", NeverGiven: v.field("afterRestore") == "neverGiven",
	}, v.who.String())
	switch code := payment.CodeOf(err); {
	case code == payment.Conflict || code == payment.InvalidRequest:
		// A new preview says what is wrong now, line by line.
		return c.showPreview(v, file, refusal{refusedWith[code], "batch.unconfirmed"})
	case err != nil:
		return err
	case replayed:
		return v.done(batchPath(batch.Name), "done.replayed")
	default:
		return v.done(batchPath(batch.Name), "done.stored")
	}
}

func (c *console) batch(v *visit) error {
	batch, err := c.Batches.Get(v.Context(), v.PathValue("name"))
	if err != nil {
		return err
	}
	return c.render(v, page{name: "batch", section: "batches", title: v.say("field.batch") + " " + batch.Name, data: batch})
}

// progress says how a batch stands. One that has ended looks well only if every row was paid.
func (l language) progress(b payment.Batch) badge {
	switch unpaid := b.Count - b.Succeeded.Count; {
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
