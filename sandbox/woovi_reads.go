package sandbox

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

const (
	wooviPageSize = 100
	// wooviMaxSkip stands for a cap whose figure Woovi does not publish.
	wooviMaxSkip = 10_000
	// wooviPortalPrefix starts the correlationID of a payout that was made on the portal.
	wooviPortalPrefix = "portal-"
)

// get answers an unknown key with the same status as any other error.
func (w *woovi) get(kind books.Kind, show func(books.Record) any) func(*call) reply {
	return func(c *call) reply {
		record, ok := c.lookup(kind, c.PathValue("key"))
		if !ok && kind == books.Payout {
			record, ok = w.portalPayout(c.PathValue("key"))
		}
		if !ok {
			return wooviError(wooviNotFound[kind])
		}
		return reply{http.StatusOK, show(record)}
	}
}

// portalPayout finds a payout that has no key in the books, by the correlationID that the list gives it.
func (w *woovi) portalPayout(correlationID string) (books.Record, bool) {
	number, _ := strconv.Atoi(strings.TrimPrefix(correlationID, wooviPortalPrefix))
	record, _ := w.books.Record(number)
	return record, record.Kind == books.Payout && record.Key == "" &&
		newWooviPayout(record).Payment.CorrelationID == correlationID
}

func (w *woovi) chargeRefunds(charge books.Record) any {
	refunds := []wooviRefund{}
	for _, record := range w.books.Refunds(charge.EndToEndID) {
		refunds = append(refunds, newWooviChargeRefund(record))
	}
	return wooviObject{"refunds": refunds}
}

func (w *woovi) getTransaction(c *call) reply {
	movement, ok := w.books.Movement(pix.EndToEndID(c.PathValue("id")))
	if !ok {
		return wooviError("Transaction not found")
	}
	return reply{http.StatusOK, wooviObject{"transaction": w.transaction(movement)}}
}

func (w *woovi) getAccount(c *call) reply {
	total, available := w.shownBalance(w.books.Balance()), w.shownBalance(w.books.Available())
	account := wooviObject{
		"accountId": w.options.ClientID, "isDefault": true,
		"balance": wooviObject{"total": int64(total), "blocked": int64(total - available), "available": int64(available)},
	}
	switch c.PathValue("id") {
	case "":
		return wooviPage(books.Query{Limit: wooviPageSize}, 1, "accounts", []any{account})
	case w.options.ClientID:
		return reply{http.StatusOK, wooviObject{"account": account}}
	}
	return wooviError("Account not found")
}

func readWooviQuery(c *call) (books.Query, error) {
	values := c.URL.Query()
	skip, skipErr := strconv.Atoi(cmp.Or(values.Get("skip"), "0"))
	limit, limitErr := strconv.Atoi(cmp.Or(values.Get("limit"), strconv.Itoa(wooviPageSize)))
	if skipErr != nil || limitErr != nil || skip < 0 || skip > wooviMaxSkip || limit < 1 {
		return books.Query{}, errors.New("skip must be from 0 to " + strconv.Itoa(wooviMaxSkip) + ", and limit at least 1")
	}
	query := books.Query{Offset: skip, Limit: min(limit, wooviPageSize)}
	for name, into := range map[string]*time.Time{"start": &query.From, "end": &query.To} {
		if text := values.Get(name); text != "" && into.UnmarshalText([]byte(text)) != nil {
			return query, errors.New("start and end must be RFC 3339 times")
		}
	}
	return query, nil
}

// newestFirst reads a page from the far end of one of the books' lists, which run oldest first.
func newestFirst[T any](query books.Query, list func(books.Query) ([]T, int)) (page []T, total int) {
	_, total = list(books.Query{From: query.From, To: query.To, Limit: 1})
	end := total - query.Offset
	if end <= 0 {
		return nil, total
	}
	query.Offset, query.Limit = max(end-query.Limit, 0), min(query.Limit, end)
	page, _ = list(query)
	slices.Reverse(page)
	return page, total
}

func wooviPage(query books.Query, total int, name string, rows []any) reply {
	return reply{http.StatusOK, wooviObject{name: rows, "pageInfo": wooviObject{
		"skip": query.Offset, "limit": query.Limit, "totalCount": total,
		"hasPreviousPage": query.Offset > 0, "hasNextPage": query.Offset+query.Limit < total,
	}}}
}

func (w *woovi) list(kind books.Kind, name string, show func(books.Record) any) func(*call) reply {
	return func(c *call) reply {
		query, err := readWooviQuery(c)
		if err != nil {
			return wooviError(err.Error())
		}
		if kind == books.Refund { // Woovi's list of refunds takes no dates.
			query.From, query.To = time.Time{}, time.Time{}
		}
		records, total := newestFirst(query, func(q books.Query) ([]books.Record, int) { return w.books.ListRecords(kind, q) })
		rows := []any{}
		for _, record := range records {
			if _, lagging := w.lagging.Load(record.Key); !lagging {
				c.shown(record)
				rows = append(rows, show(record))
			}
		}
		return wooviPage(query, total, name, rows)
	}
}

func (w *woovi) listTransactions(c *call) reply {
	query, err := readWooviQuery(c)
	if err != nil {
		return wooviError(err.Error())
	}
	list := func(q books.Query) ([]books.Movement, int) { return w.books.ListMovements(books.AnyPix, q) }
	chosen, filtered := w.filterMovements(c, query)
	if filtered {
		list = func(q books.Query) ([]books.Movement, int) { return pageOf(chosen, q), len(chosen) }
	}
	movements, total := newestFirst(query, list)
	rows := []any{}
	for _, movement := range movements {
		rows = append(rows, w.transaction(movement))
	}
	if isLastPage := query.Offset+query.Limit >= total; w.has(Reversals) && isLastPage && !filtered {
		rows = append(rows, w.reversals(query)...)
	}
	return wooviPage(query, total, "transactions", rows)
}

// reversals gives a row for each payout of the window that failed. Woovi publishes the type and no example.
func (w *woovi) reversals(query books.Query) (rows []any) {
	payouts, _ := w.books.ListRecords(books.Payout, books.Query{From: query.From, To: query.To})
	for _, payout := range payouts {
		if payout.State == books.Failed {
			rows = append(rows, wooviTransaction{
				Type: "REVERSAL", Status: "CONFIRMED", Value: int64(payout.Amount), EndToEndID: string(payout.EndToEndID),
				Time: wireTime(payout.ClosedAt), DebitParty: wooviOtherParty, CreditParty: wooviOwnParty,
			})
		}
	}
	return rows
}

// filterMovements applies the list's filters by charge, withdrawal and type, if the call has any.
func (w *woovi) filterMovements(c *call, query books.Query) (chosen []books.Movement, filtered bool) {
	values := c.URL.Query()
	wanted := values.Get("type")
	switch {
	case values.Has("charge"):
		charge, _ := w.books.Lookup(books.Charge, values.Get("charge"))
		for _, paid := range w.books.Payments(charge.ID) {
			chosen = append(append(chosen, paid), w.books.Returns(paid.EndToEndID)...)
		}
	case values.Has("withdrawal"):
		if sent, _ := w.books.Movement(pix.EndToEndID(values.Get("withdrawal"))); sent.Type == books.PixSent {
			chosen = append(w.books.Returns(sent.EndToEndID), sent)
		}
	case wanted != "":
		for movementType, name := range wooviTransactionTypes {
			if name == wanted {
				all, _ := w.books.ListMovements(movementType, books.Query{From: query.From, To: query.To})
				chosen = append(chosen, all...)
			}
		}
	default:
		return nil, false
	}
	chosen = slices.DeleteFunc(chosen, func(m books.Movement) bool {
		return m.At.Before(query.From) || (!query.To.IsZero() && m.At.After(query.To)) ||
			(wanted != "" && wooviTransactionTypes[m.Type] != wanted)
	})
	slices.SortFunc(chosen, func(a, b books.Movement) int { return a.ID - b.ID })
	return chosen, true
}
