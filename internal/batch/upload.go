package batch

import (
	"context"
	"io"
	"time"

	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
)

// turnWait is how long an upload waits for the one before it.
const turnWait = 10 * time.Second

// Source gives the files. It is called only once their turn has come, so that uploads which wait hold no memory.
// It takes from the account for what it brings into memory.
type Source func(memory *budget.Account) (payment.BatchUpload, error)

// InMemory is the Source of files that have already arrived, and that their caller has accounted for.
func InMemory(given payment.BatchUpload) Source {
	return func(*budget.Account) (payment.BatchUpload, error) { return given, nil }
}

// Alone is the Source of a payout file that comes with no result file.
func Alone(file io.Reader, choices payment.BatchChoices) Source {
	return func(memory *budget.Account) (payment.BatchUpload, error) {
		data, err := io.ReadAll(io.LimitReader(file, payoutfile.MaxBytes+1))
		if err != nil {
			return payment.BatchUpload{}, payment.Invalid("file", "did not arrive whole")
		}
		return payment.BatchUpload{Payouts: data, Choices: choices}, memory.Take(int64(len(data)))
	}
}

// upload is a file as it was read, with an id for every row.
type upload struct {
	payoutfile.File
	name, digest string
	fingerprint  payoutfile.Fingerprint
	// originalIDs holds, by line, the other id that an earlier run may have given a row.
	originalIDs map[int]string
	result      []byte
}

func (u *upload) setFile(file payoutfile.File) {
	u.File, u.digest, u.fingerprint = file, file.Digest(), file.Fingerprint()
	u.originalIDs = file.GiveIDs(u.name)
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
	memory := s.memory.Account()
	defer memory.Release()
	given, err := source(&memory)
	if err != nil {
		return err
	}
	if err := memory.Take(payoutfile.MemoryFor(given.Payouts)); err != nil {
		return err
	}
	u := &upload{name: name, result: given.Result}
	file, err := payoutfile.Read(given.Payouts, given.Choices)
	if err != nil {
		return err
	}
	u.setFile(file)
	return engine.Unanswered(use(u))
}
