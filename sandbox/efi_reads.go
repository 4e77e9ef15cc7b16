package sandbox

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// Efí says "not found" with a 400, except of a payout.
var (
	efiNoSuchPix    = efiError(http.StatusBadRequest, "pix_nao_encontrado", "no Pix received has this e2eId")
	efiNoSuchCharge = efiError(http.StatusBadRequest, "cobranca_nao_encontrada", "no charge has this txid")
	efiNoSuchRefund = efiError(http.StatusBadRequest, "devolucao_nao_encontrada", "no refund of this Pix has this id")
	efiNoSuchPayout = reply{http.StatusNotFound, map[string]any{
		"type": "https://pix.bcb.gov.br/api/v2/error/PixEnviadoNaoEncontrado", "title": "Not found",
		"status": http.StatusNotFound, "detail": "no payout has this id",
	}}
)

func (e efi) getPayout(c *call) reply {
	record, ok := c.lookup(books.Payout, c.PathValue("key"))
	if !ok {
		return efiNoSuchPayout
	}
	return reply{http.StatusOK, e.payout(record)}
}

// getPayoutByPix finds only a payout that was made: the books index no other by this id.
func (e efi) getPayoutByPix(c *call) reply {
	sent, _ := e.books.Movement(pix.EndToEndID(c.PathValue("e2eId")))
	if sent.Type != books.PixSent {
		return efiNoSuchPayout
	}
	record, _ := e.books.Record(sent.RecordID)
	c.shown(record)
	return reply{http.StatusOK, e.payout(record)}
}

func (e efi) getCharge(c *call) reply {
	record, ok := c.lookup(books.Charge, c.PathValue("key"))
	if !ok {
		return efiNoSuchCharge
	}
	return reply{http.StatusOK, e.charge(record)}
}

func (e efi) getRefund(c *call) reply {
	record, ok := c.lookup(books.Refund, c.PathValue("key"))
	original, _ := e.books.Movement(pix.EndToEndID(c.PathValue("e2eId")))
	switch {
	case original.Type != books.PixReceived:
		return efiNoSuchPix
	case !ok || record.Original != original.EndToEndID:
		return efiNoSuchRefund
	}
	return reply{http.StatusOK, efiRefund(record)}
}

func (e efi) getPix(c *call) reply {
	received, _ := e.books.Movement(pix.EndToEndID(c.PathValue("e2eId")))
	if received.Type != books.PixReceived {
		return efiNoSuchPix
	}
	return reply{http.StatusOK, e.showPix(c, received)}
}

// showPix tells the audit that the client has seen the Pix's charge and refunds.
func (e efi) showPix(c *call, received books.Movement) efiPix {
	charge, _ := e.books.Record(received.RecordID)
	c.shown(append(e.books.Refunds(received.EndToEndID), charge)...)
	return e.pixReceived(received)
}

func (e efi) listPix(c *call) reply {
	return efiList(c, map[string]func(books.Movement) string{
		"txid":         func(m books.Movement) string { return m.Key },
		"txIdPresente": func(m books.Movement) string { return strconv.FormatBool(m.Key != "") },
		"devolucaoPresente": func(m books.Movement) string {
			return strconv.FormatBool(len(e.returnsOfPix(m.EndToEndID)) > 0)
		},
	}, func(query books.Query) ([]books.Movement, int) {
		return e.books.ListMovements(books.PixReceived, query)
	}, func(m books.Movement) any { return e.showPix(c, m) })
}

func (e efi) listPayouts(c *call) reply {
	if e.has(NoReturnFilter) && c.URL.Query().Has("devolucaoPresente") {
		return efiMalformed("devolucaoPresente is not a parameter of this list")
	}
	return efiList(c, map[string]func(books.Record) string{
		"status": func(r books.Record) string { return efiPayoutStatus[r.State] },
		"devolucaoPresente": func(r books.Record) string {
			return strconv.FormatBool(len(e.books.Returns(r.EndToEndID)) > 0)
		},
	}, func(query books.Query) ([]books.Record, int) {
		return e.books.ListRecords(books.Payout, query)
	}, func(r books.Record) any {
		c.shown(r)
		return e.payout(r)
	})
}

// efiList answers with one page. A filter gives the value that its query parameter must have for a
// row to be listed.
func efiList[T any](c *call, filters map[string]func(T) string, list func(books.Query) ([]T, int), show func(T) any) reply {
	parameters := c.URL.Query()
	query, err := efiQuery(parameters)
	if err != nil {
		return efiError(http.StatusBadRequest, "valor_invalido", err.Error())
	}
	page, total := list(query)
	var matching []T
	for name, valueOf := range filters {
		if !parameters.Has(name) {
			continue
		}
		if matching == nil {
			matching, _ = list(books.Query{From: query.From, To: query.To})
		}
		matching = slices.DeleteFunc(matching, func(row T) bool { return valueOf(row) != parameters.Get(name) })
		page, total = pageOf(matching, query), len(matching)
	}
	rows := make([]any, len(page))
	for i, row := range page {
		rows[i] = show(row)
	}
	return reply{http.StatusOK, map[string]any{"pix": rows, "parametros": map[string]any{
		"inicio": wireTime(query.From), "fim": wireTime(query.To), "paginacao": map[string]int{
			"paginaAtual": query.Offset / query.Limit, "itensPorPagina": query.Limit,
			"quantidadeDePaginas": max(1, (total+query.Limit-1)/query.Limit), "quantidadeTotalDeItens": total,
		},
	}}}
}

func efiQuery(parameters url.Values) (books.Query, error) {
	from, fromErr := time.Parse(time.RFC3339, parameters.Get("inicio"))
	to, toErr := time.Parse(time.RFC3339, parameters.Get("fim"))
	if fromErr != nil || toErr != nil || to.Before(from) {
		return books.Query{}, errors.New("inicio and fim must be RFC 3339 times, in that order")
	}
	number, numberErr := strconv.ParseUint(cmp.Or(parameters.Get("paginacao.paginaAtual"), "0"), 10, 20)
	size, sizeErr := strconv.Atoi(cmp.Or(parameters.Get("paginacao.itensPorPagina"), "100"))
	if numberErr != nil || sizeErr != nil || size < 1 || size > 1000 {
		return books.Query{}, errors.New("paginacao.paginaAtual counts from 0, and paginacao.itensPorPagina is from 1 to 1000")
	}
	return books.Query{From: from, To: to, Offset: int(number) * size, Limit: size}, nil
}
