package console

import (
	"context"
	"mime"
	"net/http"
	"time"

	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// patience is how long a download may take over each of its pages, and an upload or a page in all.
const patience = 2 * time.Minute

// sheet is a list as CSV. Its columns are keys of the catalogue.
type sheet[T any] struct {
	name    string
	columns []string
	list    func(context.Context, payment.Paging) (payment.Page[T], error)
	row     func(T) []string
}

// send writes the sheet a page at a time, so memory is flat and no snapshot stays open.
func (s sheet[T]) send(c *console, v *visit) error {
	paging := payment.Paging{Limit: payment.MaxPageSize}
	found, err := s.list(v.Context(), paging)
	if err != nil {
		return err
	}
	v.offerCSV(s.name + time.Now().In(pix.Brasilia).Format("-2006-01-02"))
	out := payoutfile.NewWriter(v.w)
	header := make([]string, len(s.columns))
	for i, column := range s.columns {
		header[i] = v.say(column)
	}
	_ = out.Write(header...) // Flush reports it
	for {
		_ = http.NewResponseController(v.w).SetWriteDeadline(time.Now().Add(patience))
		for _, item := range found.Data {
			_ = out.Write(s.row(item)...)
		}
		if err = out.Flush(); err == nil && found.Next == "" {
			return nil
		} else if err == nil {
			paging.After = found.Next
			found, err = s.list(v.Context(), paging)
		}
		if err != nil {
			c.breakOff(v, err)
		}
	}
}

func (v *visit) offerCSV(name string) {
	v.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name + ".csv"}))
}

// breakOff fails a download that has begun, so that half a file cannot pass for a whole one.
func (c *console) breakOff(v *visit, err error) {
	c.logFailure(v, err)
	panic(http.ErrAbortHandler)
}

func timeCell(t time.Time) string { return t.In(pix.Brasilia).Format(time.DateTime) }
