package batch

import (
	"context"
	"io"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
)

// turnWait is how long an upload waits for the one before it.
const turnWait = 10 * time.Second

// Files is what a person gives.
type Files struct {
	Payouts []byte
	// Result is the result file of an earlier run, or nil.
	Result []byte
}

// Source gives the files. It is called only once their turn has come, so that uploads which wait hold no memory.
type Source func() (Files, error)

// Source is for files that are already in memory.
func (f Files) Source() (Files, error) { return f, nil }

// Alone is the Source of a payout file that comes with no result file.
func Alone(file io.Reader) Source {
	return func() (Files, error) {
		data, err := io.ReadAll(io.LimitReader(file, payoutfile.MaxBytes+1))
		if err != nil {
			return Files{}, payment.Invalid("file", "did not arrive whole")
		}
		return Files{Payouts: data}, nil
	}
}

// upload is a file as it was read, with an id for every row.
type upload struct {
	payoutfile.File
	name, digest string
	fingerprint  payoutfile.Fingerprint
	result       []byte
}

func (s *Service) withUpload(ctx context.Context, name string, source Source, use func(*upload) error) error {
	if err := core.CheckName("name", name); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, turnWait)
	defer cancel()
	select {
	case s.reading <- struct{}{}:
		defer func() { <-s.reading }()
	case <-waiting.Done():
		return payment.Errorf(payment.Unavailable, "the gateway is reading another file; repeat the request")
	}
	files, err := source()
	if err != nil {
		return err
	}
	file, err := payoutfile.Read(files.Payouts)
	if err != nil {
		return err
	}
	u := &upload{File: file, name: name, digest: file.Digest(), fingerprint: file.Fingerprint(), result: files.Result}
	u.Rows = file.WithIDs(name)
	return engine.Unanswered(use(u))
}
