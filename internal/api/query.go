package api

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pixonce/pixonce/payment"
)

// parameter is one name that a route's query may hold.
type parameter struct {
	name, description string
	// schema is a string's if nil. Its Enum is enforced; the rest is for the handler to check.
	schema *huma.Schema
}

var (
	afterParameter = parameter{name: "after", description: "The `next` of the page before. Leave it out, or empty, for the first page."}
	limitParameter = parameter{name: "limit", description: "The most rows to give.", schema: &huma.Schema{
		Type: huma.TypeInteger, Minimum: new(1.0), Maximum: new(float64(payment.MaxPageSize)), Default: payment.DefaultPageSize,
	}}
	// pagingParameters go with paged.
	pagingParameters = []parameter{afterParameter, limitParameter}
)

// waitParameter goes with waiting.
func waitParameter(until string) parameter {
	return parameter{name: "wait", description: "How long to hold the reply until " + until + ", such as `10s` or `500ms`. More than 60s counts as 60s."}
}

func choiceParameter(name, description string, choices []any) parameter {
	return parameter{name, description, &huma.Schema{Type: huma.TypeString, Enum: choices}}
}

// parseQuery refuses what a handler would otherwise ignore: a mistyped filter must not list everything.
func (c *call) parseQuery() (err error) {
	if c.URL.RawQuery == "" {
		return nil
	}
	if c.query, err = url.ParseQuery(c.URL.RawQuery); err != nil {
		return payment.Invalid("query", "is not URL-encoded, or has too many parameters")
	}
	for _, name := range slices.Sorted(maps.Keys(c.query)) {
		at := slices.IndexFunc(c.route.query, func(p parameter) bool { return p.name == name })
		if at < 0 {
			var known []string
			for _, p := range c.route.query {
				known = append(known, p.name)
			}
			return payment.Invalid(clip(name), "is not a parameter of this route, which takes %s", listed(known))
		}
		if err := c.route.query[at].check(c.query[name]); err != nil {
			return err
		}
	}
	return nil
}

func (p parameter) check(values []string) error {
	switch {
	case len(values) > 1 && (p.schema == nil || p.schema.Type != huma.TypeArray):
		return payment.Invalid(p.name, "is given twice")
	case values[0] == "" && p.name != afterParameter.name:
		return payment.Invalid(p.name, "is empty; give it a value, or leave it out")
	case p.schema != nil && p.schema.Enum != nil && !slices.Contains(p.schema.Enum, any(values[0])):
		return payment.Invalid(p.name, "must be one of %v", p.schema.Enum)
	}
	return nil
}

func (c *call) paging() (paging payment.Paging, err error) {
	paging.After = c.query.Get("after")
	if c.query.Has("limit") {
		if paging.Limit, err = strconv.Atoi(c.query.Get("limit")); err != nil || paging.Limit < 1 || paging.Limit > payment.MaxPageSize {
			return paging, payment.Invalid("limit", "must be from 1 to %d", payment.MaxPageSize)
		}
	}
	return paging, nil
}

// waiting runs a read that may wait for news, for as long as the query asks or until the server shuts down.
func waiting[T any](c *call, read func(context.Context, time.Duration) (T, error)) (none T, err error) {
	if !c.query.Has("wait") {
		return read(c.Context(), 0)
	}
	wait, err := time.ParseDuration(c.query.Get("wait"))
	if err != nil || wait < 0 {
		return none, payment.Invalid("wait", "must be a duration with its unit, such as 10s or 500ms")
	}
	ctx, release := untilShutdown(c.Context())
	defer release()
	return read(ctx, wait)
}

// time gives the zero time for a parameter that was left out.
func (c *call) time(name string) (at time.Time, err error) {
	if c.query.Has(name) {
		if at, err = time.Parse(time.RFC3339, c.query.Get(name)); err != nil {
			return at, payment.Invalid(name, "must be an RFC 3339 time, such as 2027-01-31T03:00:00Z; in a URL, a plus is written %%2B")
		}
	}
	return at, nil
}

// name gives a parameter that passes a check, or "" if it was left out.
func (c *call) name(parameter string, check func(field, value string) error) (string, error) {
	if !c.query.Has(parameter) {
		return "", nil
	}
	return c.query.Get(parameter), check(parameter, c.query.Get(parameter))
}
