package apipix

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

const (
	// pageSize is the standard's largest. A provider may give less.
	pageSize = 1000
	// maxPasses bounds how often a list that shifts under us is read from its start.
	maxPasses = 3
	// maxRows ends a listing that never would, and bounds the memory that tells its rows apart.
	maxRows    = 1_000_000
	timeLayout = "2006-01-02T15:04:05.000Z"
)

// Listing is an endpoint that pages as the standard's list of Pix does.
type Listing struct {
	Path string
	// Read translates one row.
	Read func(row []byte) []provider.Observation
	// EmptyError, if set, names the error by which the bank says that the window has no rows.
	EmptyError string
	// Filter is added to the query.
	Filter url.Values
	// MayLackReturnFilter is set if the bank may refuse or ignore devolucaoPresente. Rows are then filtered here.
	MayLackReturnFilter bool
}

// List yields each Pix received in the window, with its returns.
func (a *API) List(ctx context.Context, window provider.Window) iter.Seq2[[]provider.Observation, error] {
	return a.Scan(ctx, Listing{Path: a.Prefix + "/pix", Read: ReadPix}, window)
}

// Scan yields a listing's rows. The standard pages by offset and promises no order, so a row can
// slip between two pages: the scan is complete only when it has met as many distinct rows as the
// provider counts.
func (a *API) Scan(ctx context.Context, listing Listing, window provider.Window) iter.Seq2[[]provider.Observation, error] {
	return func(yield func([]provider.Observation, error) bool) {
		lastPass := map[rowID]int{}
		total := 0
		filtersHere := window.OnlyReturned && listing.MayLackReturnFilter
		window := window // The fallback below must not outlast this one iteration.
		for pass := 1; pass <= maxPasses; pass++ {
			for number, more := 0, true; more; number++ {
				page, err := a.page(ctx, listing, window, number)
				if filtersHere && window.OnlyReturned && len(lastPass) == 0 && refusesQuery(err) {
					window.OnlyReturned = false
					page, err = a.page(ctx, listing, window, number)
				}
				if err == nil && len(lastPass) > maxRows {
					err = fmt.Errorf("the list is incomplete: it has more than %d rows", maxRows)
				}
				if err != nil {
					yield(nil, err)
					return
				}
				var observations []provider.Observation
				advanced := false
				for id, row := range identified(page.Rows) {
					if lastPass[id] == 0 && (!filtersHere || mayHaveReturn(row)) {
						observations = append(observations, listing.Read(row)...)
					}
					advanced = advanced || lastPass[id] != pass
					lastPass[id] = pass
				}
				if len(observations) > 0 && !yield(observations, nil) {
					return
				}
				total = *page.Parameters.Paging.Total
				more = advanced && number+1 < page.Parameters.Paging.Pages
			}
			if len(lastPass) >= total {
				return
			}
		}
		yield(nil, fmt.Errorf("the list is incomplete: paging gave %d of its %d rows", len(lastPass), total))
	}
}

func refusesQuery(err error) bool {
	refusal, ok := errors.AsType[*wire.ReplyError](err)
	return ok && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusUnprocessableEntity)
}

func mayHaveReturn(row []byte) bool {
	var held struct {
		Returns Returns `json:"devolucoes"`
	}
	return json.Unmarshal(row, &held) != nil || len(held.Returns) > 0
}

type page struct {
	Parameters struct {
		Paging struct {
			Pages int  `json:"quantidadeDePaginas"`
			Total *int `json:"quantidadeTotalDeItens"`
		} `json:"paginacao"`
	} `json:"parametros"`
	Rows []json.RawMessage `json:"pix"`
}

func (a *API) page(ctx context.Context, listing Listing, window provider.Window, number int) (page, error) {
	query := url.Values{
		"inicio":                   {window.From.UTC().Format(timeLayout)},
		"fim":                      {window.To.UTC().Add(time.Millisecond - 1).Format(timeLayout)},
		"paginacao.paginaAtual":    {strconv.Itoa(number)},
		"paginacao.itensPorPagina": {strconv.Itoa(pageSize)},
	}
	maps.Copy(query, listing.Filter)
	if window.OnlyReturned {
		query.Set("devolucaoPresente", "true")
	}
	var read page
	reply, err := a.Client.Do(ctx, wire.Request{Method: http.MethodGet, Path: listing.Path + "?" + query.Encode()})
	switch {
	case err != nil:
		return read, err
	case number == 0 && listing.EmptyError != "" && errorName(reply) == listing.EmptyError:
		read.Parameters.Paging.Total = new(0)
	case !reply.OK():
		return read, reply.Err()
	case json.Unmarshal(reply.Body, &read) != nil || read.Parameters.Paging.Total == nil:
		// The body is not quoted: it would put a page of personal data in a log.
		return read, fmt.Errorf("page %d of the list is not JSON with pix and parametros.paginacao", number)
	}
	return read, nil
}

// rowID tells rows apart. A row that one page repeats counts each time, as it does in the total.
type rowID struct {
	// nameHash stands for the endToEndId or, without one, the whole row, which can be of any size.
	nameHash uint64
	repeat   int
}

var rowSeed = maphash.MakeSeed()

func identified(rows []json.RawMessage) iter.Seq2[rowID, []byte] {
	return func(yield func(rowID, []byte) bool) {
		repeats := make(map[string]int, len(rows))
		for _, row := range rows {
			var ids struct {
				EndToEndID string `json:"endToEndId"`
			}
			if json.Unmarshal(row, &ids) != nil || ids.EndToEndID == "" {
				ids.EndToEndID = string(row)
			}
			repeats[ids.EndToEndID]++
			if !yield(rowID{maphash.String(rowSeed, ids.EndToEndID), repeats[ids.EndToEndID]}, row) {
				return
			}
		}
	}
}
