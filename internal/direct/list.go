package direct

import (
	"context"
	"iter"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// A source reads one page of one of the books' lists. It gives the rows that belong to the window,
// and the length of the whole list.
type source func(books.Query) (rows []provider.Observation, total int)

// List yields payouts by their creation, Pix received by their arrival, and refunds and returns by
// the time of their original, as Banco Central's API does.
func (a *Adapter) List(ctx context.Context, window provider.Window) iter.Seq2[[]provider.Observation, error] {
	l := listing{a, window}
	sources := []source{l.payouts, l.received, l.refunds, l.returns(books.ReturnSent), l.returns(books.ReturnReceived)}
	if window.OnlyReturned {
		sources = sources[2:]
	}
	return func(yield func([]provider.Observation, error) bool) {
		for i, read := range sources {
			query := books.Query{From: window.From, To: window.To, Limit: a.options.PageSize}
			for more := true; more; query.Offset += query.Limit {
				rows, total := read(query)
				more = query.Offset+query.Limit < total
				if len(rows) == 0 && i > 0 {
					continue // No call is counted for it, so a short listing meets few faults.
				}
				err := ctx.Err()
				if err == nil {
					err = a.fault(Call{Method: List}).err()
				}
				if err != nil {
					yield(nil, err)
					return
				}
				if len(rows) > 0 && !yield(rows, nil) {
					return
				}
			}
		}
	}
}

type listing struct {
	*Adapter
	window provider.Window
}

func (l listing) payouts(query books.Query) (rows []provider.Observation, total int) {
	records, total := l.books.ListRecords(books.Payout, query)
	for _, record := range records {
		rows = append(rows, l.observe(record))
	}
	return rows, total
}

func (l listing) received(query books.Query) (rows []provider.Observation, total int) {
	movements, total := l.books.ListMovements(books.PixReceived, query)
	for _, movement := range movements {
		charge, _ := l.books.Record(movement.RecordID)
		rows = append(rows, found(charge, movement))
	}
	return rows, total
}

func (l listing) refunds(query books.Query) (rows []provider.Observation, total int) {
	records, total := l.books.ListRecords(books.Refund, unbounded(query))
	for _, record := range records {
		rows = l.appendReturn(rows, record.Original, l.observe(record))
	}
	return rows, total
}

// returns lists those that no refund asked for.
func (l listing) returns(t books.MovementType) source {
	return func(query books.Query) (rows []provider.Observation, total int) {
		movements, total := l.books.ListMovements(t, unbounded(query))
		for _, movement := range movements {
			if movement.RecordID == 0 {
				rows = l.appendReturn(rows, movement.Original, found(books.Record{}, movement))
			}
		}
		return rows, total
	}
}

// unbounded drops a query's end, since a return can come long after its original.
func unbounded(query books.Query) books.Query {
	return books.Query{From: query.From, Offset: query.Offset, Limit: query.Limit}
}

// appendReturn adds a return whose original is in the window, after that original if nothing else lists it.
func (l listing) appendReturn(rows []provider.Observation, id pix.EndToEndID, row provider.Observation) []provider.Observation {
	original, _ := l.books.Movement(id)
	if original.At.Before(l.window.From) || (!l.window.To.IsZero() && original.At.After(l.window.To)) {
		return rows
	}
	if l.window.OnlyReturned {
		record, _ := l.books.Record(original.RecordID)
		rows = append(rows, found(record, original))
	}
	return append(rows, row)
}
