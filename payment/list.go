package payment

import "time"

// Limits on a page.
const (
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// Page is one page of a list. Pass Next as the following request's "after". It is empty on the
// last page, except in the event feed, which has no last page.
type Page[T any] struct {
	Data []T    `json:"data"`
	Next string `json:"next"`
}

// Paging asks for a page.
type Paging struct {
	// After is the Next of the page before, or empty for the first.
	After string
	// Limit is DefaultPageSize if zero.
	Limit int
}

// Filter selects operations. A field left zero selects all.
type Filter struct {
	Kind     Kind
	Status   Status
	Stage    Stage
	Provider string
	Batch    string
	// Wallet is on either side of the operation.
	Wallet string
	// Party is a Pix key or a tax id, normalised.
	Party string
	// From and To bound the time of creation. From is included, and To is not.
	From, To time.Time
}
