package woovi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/pixonce/pixonce/provider/wire"
)

const (
	pageSize = 100
	// deepSkip is as far as we page before halving the window, since Woovi caps skip at a figure
	// that it does not publish.
	deepSkip = 900
	// maxCalls ends a listing that never would. It allows about a million rows.
	maxCalls = 20_000
)

// listing is a question to one of Woovi's lists. With a zero to, it has no window.
type listing struct {
	collection string
	filter     url.Values
	from, to   time.Time
}

type page struct {
	rows []json.RawMessage
	more bool
}

// scan is one walk through a listing.
type scan struct {
	adapter *Adapter
	calls   int
	// yield is given each page's rows, and returns false to stop.
	yield func([]json.RawMessage) bool
}

var errStopped = errors.New("the reader stopped")

// pages yields every row at least once, or ends with an error.
func (a *Adapter) pages(ctx context.Context, query listing) iter.Seq2[[]json.RawMessage, error] {
	query = query.sinceEpoch()
	return func(yield func([]json.RawMessage, error) bool) {
		walk := scan{adapter: a, yield: func(rows []json.RawMessage) bool { return yield(rows, nil) }}
		if err := walk.read(ctx, query); err != nil && !errors.Is(err, errStopped) {
			yield(nil, fmt.Errorf("the list of %ss is incomplete: %w", query.collection, err))
		}
	}
}

func (a *Adapter) firstPage(ctx context.Context, query listing) (page, error) {
	return (&scan{adapter: a}).page(ctx, query.sinceEpoch(), 0)
}

// sinceEpoch gives a window with no start one that Woovi can read.
func (q listing) sinceEpoch() listing {
	if epoch := time.Unix(0, 0); q.from.Before(epoch) {
		q.from = epoch
	}
	return q
}

func (a *Adapter) rows(ctx context.Context, query listing) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		for rows, err := range a.pages(ctx, query) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
		}
	}
}

func (s *scan) read(ctx context.Context, query listing) error {
	var previous page
	for skip := 0; ; skip += len(previous.rows) {
		current, err := s.page(ctx, query, skip)
		if err != nil {
			return err
		}
		if skip == 0 && current.more && query.windowed() && query.to.Sub(query.from) > time.Second {
			if deep, err := s.isDeep(ctx, query); err != nil {
				return err
			} else if deep {
				return s.readHalves(ctx, query)
			}
		}
		repeated := skip > 0 && slices.EqualFunc(current.rows, previous.rows, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
		if repeated || (current.more && len(current.rows) == 0) {
			return errors.New("paging does not advance")
		}
		if !s.yield(current.rows) {
			return errStopped
		}
		if !current.more || (query.collection == "refund" && descendsPast(current.rows, query.from)) {
			return nil
		}
		previous = current
	}
}

// windowed is false for refunds, whose list takes no dates.
func (q listing) windowed() bool { return !q.to.IsZero() && q.collection != "refund" }

func (s *scan) isDeep(ctx context.Context, query listing) (bool, error) {
	probe, err := s.page(ctx, query, deepSkip)
	if refusal, ok := errors.AsType[statusError](err); ok && refusal.status == http.StatusBadRequest {
		return true, nil
	}
	return probe.more, err
}

// readHalves overlaps the halves, as Woovi does not say whether a window holds its ends.
func (s *scan) readHalves(ctx context.Context, query listing) error {
	early, late := query, query
	middle := query.from.Add(query.to.Sub(query.from) / 2)
	early.to, late.from = middle.Add(time.Millisecond), middle
	if err := s.read(ctx, early); err != nil {
		return err
	}
	return s.read(ctx, late)
}

// descendsPast reports whether a page of refunds shows that the list runs from newest to oldest, and
// lies wholly before the given time, so that nothing after it can matter.
func descendsPast(rows []json.RawMessage, from time.Time) bool {
	times := make([]time.Time, len(rows))
	for i, row := range rows {
		held, _ := decode[refund](row)
		if times[i] = wire.Time(held.Time); times[i].IsZero() {
			return false
		}
	}
	return times[0].Before(from) && times[0].After(times[len(times)-1]) &&
		slices.IsSortedFunc(times, func(a, b time.Time) int { return b.Compare(a) })
}

func (s *scan) page(ctx context.Context, query listing, skip int) (page, error) {
	if s.calls++; s.calls > maxCalls {
		return page{}, fmt.Errorf("it takes more than %d calls", maxCalls)
	}
	values := url.Values{"skip": {strconv.Itoa(skip)}, "limit": {strconv.Itoa(pageSize)}}
	maps.Copy(values, query.filter)
	if query.windowed() {
		const milliseconds = "2006-01-02T15:04:05.000Z"
		values.Set("start", query.from.UTC().Add(-time.Millisecond).Format(milliseconds))
		values.Set("end", query.to.UTC().Add(time.Millisecond).Format(milliseconds))
	}
	var body map[string]json.RawMessage
	if err := s.adapter.get(ctx, "/"+query.collection+"?"+values.Encode(), &body); err != nil {
		return page{}, err
	}
	info, infoErr := decode[pageInfo](body["pageInfo"])
	rows, rowsErr := decode[[]json.RawMessage](body[query.collection+"s"])
	switch {
	case infoErr != nil || rowsErr != nil || rows == nil || info.HasNextPage == nil:
		return page{}, errors.New("a page lacks its rows or pageInfo.hasNextPage")
	case len(info.Errors) > 0:
		return page{}, fmt.Errorf("a page reports an error: %s", wire.Text(string(info.Errors[0])))
	case info.Skip != nil && *info.Skip != skip:
		return page{}, errors.New("paging does not advance")
	}
	return page{rows: rows, more: *info.HasNextPage}, nil
}

type pageInfo struct {
	Skip        *int              `json:"skip"`
	HasNextPage *bool             `json:"hasNextPage"`
	Errors      []json.RawMessage `json:"errors"`
}

// mentions reports whether the id is a correlationID anywhere in a row, whatever the row's shape.
func mentions(row []byte, id string) bool {
	quoted := []byte(`"` + id + `"`)
	for before, rest, found := bytes.Cut(row, quoted); found; before, rest, found = bytes.Cut(rest, quoted) {
		if bytes.HasSuffix(bytes.TrimRight(before, ": \t\r\n"), []byte(`"correlationID"`)) {
			return true
		}
	}
	return false
}
