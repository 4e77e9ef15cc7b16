package batch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// checkRows adds what only the gateway can know about each row.
func (s *Service) checkRows(ctx context.Context, u *upload, r *review) error {
	// Rows move from these into operations, so reading them first misses none.
	promised, err := s.promisedIDs(ctx, u)
	if err != nil {
		return err
	}
	providers, err := s.store.Providers(ctx)
	if err != nil {
		return err
	}
	var funds funds
	for rows := range slices.Chunk(u.Rows, chunkRows) {
		items, err := s.items(ctx, u.name, rows)
		if err != nil {
			return err
		}
		for i, it := range items {
			fault := it.invalid
			switch {
			case it.taken(u.name) && it.existing.Kind == payment.Withdrawal && unpaid(it.existing.Status):
				fault = errIDSpent
			case it.taken(u.name):
				fault = idTaken(it.existing.Batch)
			case promised[it.ExternalID] != "":
				fault = idTaken(promised[it.ExternalID])
			case fault == nil:
				fault = s.engine.Rules().Foresee(providers, it.create)
			}
			switch {
			case payment.CodeOf(fault) == payment.Unavailable:
				return fault
			case fault != nil:
				r.Errors = append(r.Errors, payment.LineNote{Line: it.Line, Message: fault.Error()})
			case it.existing != nil:
				r.Warnings = append(r.Warnings, payment.LineNote{Line: it.Line, Message: "externalId: it was cancelled, so the row will not be paid"})
			case !unpaid(r.told[it.ExternalID]):
				funds.need(&rows[i])
			}
		}
	}
	shortfalls, err := funds.shortfalls(ctx, s.store, r.AfterRestore)
	r.Warnings = append(r.Warnings, shortfalls...)
	return err
}

var errIDSpent = errors.New("externalId: the payment with this id failed or was cancelled, and an id is never tried again. " +
	"If the row is still owed, give it a new id")

func idTaken(batch string) error {
	owner := "another operation"
	if batch != "" {
		owner = "batch " + batch
	}
	return errors.New("externalId: it already belongs to " + owner + ". If this is that payment, remove the row. " +
		"If the column only numbers rows or sellers, ignore it")
}

// promisedIDs names the batch of each of the upload's ids that is stored and not an operation yet.
func (s *Service) promisedIDs(ctx context.Context, u *upload) (map[string]string, error) {
	open, err := s.store.OpenPayouts(ctx)
	if open = slices.DeleteFunc(open, func(p store.Payout) bool { return p.Fed == p.Chunks }); err != nil || len(open) == 0 {
		return nil, err
	}
	promised := make(map[string]string, len(u.Rows))
	for _, row := range u.Rows {
		promised[row.ExternalID] = ""
	}
	for _, other := range open {
		for number := other.Fed; number < other.Chunks; number++ {
			rows, err := s.chunk(ctx, &other, number)
			if err != nil {
				return nil, err
			}
			for _, row := range rows {
				if _, wanted := promised[row.ExternalID]; wanted {
					promised[row.ExternalID] = other.Name
				}
			}
		}
	}
	return promised, nil
}

// funds holds the rows that take from a wallet, in the file's order, which is the order of paying.
type funds struct {
	rows    []*payment.BatchRow
	wallets []string
	needs   map[string]pix.Amount
}

func (f *funds) need(row *payment.BatchRow) {
	if row.Wallet == "" {
		return
	}
	if f.needs == nil {
		f.needs = map[string]pix.Amount{}
	}
	if f.needs[row.Wallet] == 0 {
		f.wallets = append(f.wallets, row.Wallet)
	}
	f.needs[row.Wallet] += row.Amount
	f.rows = append(f.rows, row)
}

// shortfalls names each row that does not fit in what the rows before it leave.
func (f *funds) shortfalls(ctx context.Context, s *store.Store, afterRestore bool) (notes []payment.LineNote, err error) {
	warning := "wallet: it has %s available and its rows take %s, so this row will fail"
	if afterRestore {
		warning = "wallet: it has %s available and its rows take %s, so this row will wait or fail, unless it is already paid"
	}
	available := make(map[string]pix.Amount, len(f.wallets))
	for wallets := range slices.Chunk(f.wallets, chunkRows) {
		found, err := s.AvailableIn(ctx, wallets)
		if err != nil {
			return nil, err
		}
		maps.Copy(available, found)
	}
	left := maps.Clone(available)
	for _, row := range f.rows {
		if row.Amount <= left[row.Wallet] {
			left[row.Wallet] -= row.Amount
			continue
		}
		notes = append(notes, payment.LineNote{Line: row.Line, Message: fmt.Sprintf(warning, available[row.Wallet], f.needs[row.Wallet])})
	}
	return notes, nil
}
