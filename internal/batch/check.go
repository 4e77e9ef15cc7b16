package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
		for _, it := range items {
			fault := it.invalid
			switch {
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
				funds.need(it.BatchRow)
			}
		}
	}
	shortfalls, err := funds.shortfalls(ctx, s.store, r.AfterRestore)
	r.Warnings = append(r.Warnings, shortfalls...)
	return err
}

func idTaken(batch string) error {
	owner := "another operation"
	if batch != "" {
		owner = "batch " + batch
	}
	return errors.New("externalId: it already belongs to " + owner + ". If this is that payment, remove the row. " +
		"If the column only numbers rows or sellers, give it another title")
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

// funds adds up what a batch takes from each wallet.
type funds struct {
	wallets []string
	needs   map[string]need
}

type need struct {
	firstLine int
	total     pix.Amount
}

func (f *funds) need(row payment.BatchRow) {
	if row.Wallet == "" {
		return
	}
	if f.needs == nil {
		f.needs = map[string]need{}
	}
	before, known := f.needs[row.Wallet]
	if !known {
		f.wallets = append(f.wallets, row.Wallet)
	}
	f.needs[row.Wallet] = need{cmp.Or(before.firstLine, row.Line), before.total + row.Amount}
}

func (f *funds) shortfalls(ctx context.Context, s *store.Store, afterRestore bool) (notes []payment.LineNote, err error) {
	warning := "wallet: it has %s available and its rows take %s, so those that do not fit will fail"
	if afterRestore {
		warning = "wallet: it has %s available and its rows take %s, so an unpaid row that does not fit will wait or fail"
	}
	for wallets := range slices.Chunk(f.wallets, chunkRows) {
		available, err := s.AvailableIn(ctx, wallets)
		if err != nil {
			return nil, err
		}
		for _, wallet := range wallets {
			if n := f.needs[wallet]; n.total > available[wallet] {
				notes = append(notes, payment.LineNote{Line: n.firstLine, Message: fmt.Sprintf(warning, available[wallet], n.total)})
			}
		}
	}
	return notes, nil
}
