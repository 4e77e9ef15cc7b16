package woovi

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pixonce/pixonce/provider/wire"
)

// comparison tests whether the error that an id got is Woovi's answer to an unknown one. It spares a
// lookup a list of more than one page, which on a busy account can grow faster than it is read.
type comparison struct {
	collection string
	// asked is the id that got the error in answer.
	asked  string
	answer wire.Reply
	// madeUp is an id that nothing has, and listed is one that the collection's list has just shown.
	madeUp, listed string
}

// provesUnknown makes three calls. The made-up id must get the same error, the listed id must be
// found, which shows that lookups work, and the asked id must then get its error again. False proves nothing.
func (a *Adapter) provesUnknown(ctx context.Context, c comparison) (bool, error) {
	if c.listed == "" || errorText(c.answer) == "" {
		return false, nil
	}
	sameError := func(reply wire.Reply) bool {
		// An error may quote the id that it is about.
		text := strings.ReplaceAll(errorText(reply), c.madeUp, c.asked)
		return reply.Status == c.answer.Status && text == errorText(c.answer)
	}
	found := func(reply wire.Reply) bool { return reply.Status == http.StatusOK && errorText(reply) == "" }
	for _, control := range []struct {
		id    string
		holds func(wire.Reply) bool
	}{{c.madeUp, sameError}, {c.listed, found}, {c.asked, sameError}} {
		reply, err := a.ask(ctx, c.collection, control.id)
		switch {
		case err != nil:
			return false, err
		case turnedAway(reply.Status):
			return false, statusError{reply.Err(), reply.Status}
		case !control.holds(reply):
			return false, nil
		}
	}
	return true, nil
}

// ask looks up one entry of a collection.
func (a *Adapter) ask(ctx context.Context, collection, id string) (wire.Reply, error) {
	return a.do(ctx, http.MethodGet, "/"+collection+"/"+url.PathEscape(id), nil)
}

// mayMeanUnknown reports whether a lookup's status is one that an unknown id could get.
func mayMeanUnknown(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusNotFound
}

func errorText(reply wire.Reply) string {
	body, _ := decode[errorBody](reply.Body)
	return body.Error + body.Code
}

// lastID gives the id of the last row that has one. In a list that runs newest first, that row is the
// likeliest to have reached a lookup that lags behind the list.
func lastID(rows []json.RawMessage, idOf func(json.RawMessage) string) string {
	for _, row := range slices.Backward(rows) {
		if id := idOf(row); id != "" {
			return id
		}
	}
	return ""
}

// correlationOf gives a listed entry's correlationID, whoever made it.
func correlationOf(row json.RawMessage) string {
	paid, _ := decode[payout](row)
	other, _ := decode[struct{ CorrelationID string }](row)
	return cmp.Or(paid.Payment.CorrelationID, other.CorrelationID)
}
