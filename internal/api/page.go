package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/payment"
)

const (
	// maxPageBytes bounds a page's rows, except that a page has room for one row of any size.
	maxPageBytes = 2 << 20
	// smallPageRows is about what fits in freeBytes.
	smallPageRows = 10

	// pagesAtOnce bounds the rows that are loaded and not yet cut to size. It also leaves the database readers to spare.
	pagesAtOnce = 4
	pageWait    = 5 * time.Second
)

var pagesBeingMade = make(chan struct{}, pagesAtOnce)

// paged makes the handler of a list. The list must not wait for news.
func paged[T any](list func(*call, payment.Paging) (payment.Page[T], error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		page, _, err := makePage(c, list)
		return page, err
	}
}

// makePage gives as many of the rows asked for as fit, with the cursor that follows the last of them.
func makePage[T any](c *call, list func(*call, payment.Paging) (payment.Page[T], error)) (_ encoded, rows int, err error) {
	paging, err := c.paging()
	if err != nil {
		return nil, 0, err
	}
	select {
	case pagesBeingMade <- struct{}{}:
		defer func() { <-pagesBeingMade }()
	case <-time.After(pageWait):
		return nil, 0, budget.ErrSpent
	case <-c.Context().Done():
		return nil, 0, &payment.Error{Code: payment.Unavailable, Message: "the request ended", Cause: c.Context().Err()}
	}
	// While slow readers hold the memory for replies, pages are small, and so a consumer of the feed still advances.
	room := maxPageBytes
	if budget.Replies.Size()-budget.Replies.Used() < 2*pagesAtOnce*maxPageBytes {
		room = freeBytes / 2
		paging.Limit = min(cmp.Or(paging.Limit, smallPageRows), smallPageRows)
	}
	for {
		page, err := list(c, paging)
		if err != nil {
			return nil, 0, err
		}
		body, fitting, err := encodePage(page, room)
		if err != nil {
			return nil, 0, err
		}
		if fitting == len(page.Data) {
			return body, fitting, c.payForReply(cap(body))
		}
		// Only the list can make the cursor that follows a row.
		paging.Limit = fitting
	}
}

// encodePage stops at the first row that does not fit in room, and then gives only the count of those before it.
func encodePage[T any](page payment.Page[T], room int) (_ encoded, fitting int, err error) {
	body := bytes.NewBufferString(`{"data":[`)
	encoder := json.NewEncoder(body)
	for i := range page.Data {
		if i > 0 {
			body.WriteByte(',')
		}
		if err := encoder.Encode(&page.Data[i]); err != nil {
			return nil, 0, err
		}
		body.Truncate(body.Len() - len("\n"))
		if i > 0 && body.Len() > room {
			return nil, i, nil
		}
	}
	next, err := json.Marshal(page.Next)
	fmt.Fprintf(body, `],"next":%s}`+"\n", next)
	return body.Bytes(), len(page.Data), err
}
