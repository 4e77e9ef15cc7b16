package api

import (
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"time"

	"github.com/pixonce/pixonce/internal/batch"
	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
)

const (
	// uploadTimeout bounds a file's arrival, and so how long a slow one keeps the next waiting.
	uploadTimeout = time.Minute
	// maxPartsBytes has a mebibyte to spare for the parts' headers.
	maxPartsBytes = payoutfile.MaxBytes + batch.MaxResultBytes + 1<<20
)

// upload leaves the body unread, since the batches take one file into memory at a time. The body is the payout
// file itself, or a form with that file and a result file.
func (c *call) upload() (batch.Source, error) {
	choices := payment.BatchChoices{
		Sheet: c.query.Get("sheet"), Columns: c.query["column"], IgnoreColumns: c.query["ignoreColumn"],
		HiddenRows: payment.HiddenRowsChoice(c.query.Get("hiddenRows")),
	}
	mediaType, parameters, _ := mime.ParseMediaType(c.Header.Get("Content-Type"))
	isForm := mediaType == "multipart/form-data" && parameters["boundary"] != ""
	if c.ContentLength > maxPartsBytes || !isForm && c.ContentLength > payoutfile.MaxBytes {
		return nil, payoutfile.ErrTooManyBytes
	}
	_ = http.NewResponseController(c.writer).SetReadDeadline(time.Now().Add(uploadTimeout)) // or else the server's own applies
	if !isForm {
		return batch.Alone(uploadReader{c}, choices), nil
	}
	form := multipart.NewReader(io.LimitReader(uploadReader{c}, maxPartsBytes), parameters["boundary"])
	return func(memory *budget.Account) (payment.BatchUpload, error) {
		files, err := readParts(form)
		if err != nil {
			return files, err
		}
		files.Choices = choices
		// The two largest files must still leave room to read them.
		return files, memory.Take(min(int64(len(files.Payouts)+len(files.Result)), budget.Bulk.Size()-payoutfile.MaxMemory))
	}, nil
}

var errBrokenForm = payment.Invalid("file", "did not arrive whole, or is not valid multipart/form-data")

// readParts refuses a part that it does not know, since a result file under a misspelt name would protect no row.
func readParts(form *multipart.Reader) (files payment.BatchUpload, err error) {
	unread := map[string]*[]byte{"file": &files.Payouts, "result": &files.Result}
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a form that is cut short gives an error that wraps io.EOF
			break
		} else if err != nil {
			return files, errBrokenForm
		}
		content := unread[part.FormName()]
		if content == nil {
			return files, payment.Invalid("file", "the form takes only the parts file and result, once each")
		}
		delete(unread, part.FormName())
		if *content, err = io.ReadAll(part); err != nil {
			return files, errBrokenForm
		}
	}
	if files.Payouts == nil {
		return files, payment.Invalid("file", "is required, as a part of the form")
	}
	return files, nil
}

type uploadReader struct{ *call }

func (u uploadReader) Read(p []byte) (int, error) {
	n, err := u.Body.Read(p)
	u.bodyRead = errors.Is(err, io.EOF)
	return n, err
}
