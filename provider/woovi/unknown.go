package woovi

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/provider/wire"
)

// answersAsUnknown spares a lookup a list of more than one page, which on a busy account can grow
// faster than it is read. In four calls, it reports whether the error that a key got is Woovi's
// answer to an unknown one: a key made up now gets the same error, a listed key is found, and then
// ours gets the error again. False proves nothing.
func (a *Adapter) answersAsUnknown(ctx context.Context, key uuid.UUID, answer wire.Reply, query listing) (bool, error) {
	first, err := (&scan{adapter: a}).page(ctx, query, 0)
	if err != nil || !first.more || len(first.rows) == 0 ||
		slices.ContainsFunc(first.rows, func(row json.RawMessage) bool { return mentions(row, key) }) {
		return false, err
	}
	if query.collection == "refund" && descendsPast(first.rows[len(first.rows)/2:], query.from) {
		return false, nil // The list is long, but not the part that matters.
	}
	// The last row is the likeliest to have reached a lookup that lags behind the list.
	listed, unknown := correlationOf(first.rows[len(first.rows)-1]), gistOf(answer, key.String())
	if listed == "" || unknown.text == "" {
		return false, nil
	}
	for _, control := range []struct {
		id   string
		want gist
	}{{uuid.NewString(), unknown}, {listed, gist{status: http.StatusOK}}, {key.String(), unknown}} {
		reply, err := a.do(ctx, http.MethodGet, "/"+query.collection+"/"+url.PathEscape(control.id), nil)
		switch {
		case err != nil:
			return false, err
		case turnedAway(reply.Status):
			return false, statusError{reply.Err(), reply.Status}
		case gistOf(reply, control.id) != control.want:
			return false, nil
		}
	}
	return true, nil
}

// gist is an answer's status and error, less the id that was asked for.
type gist struct {
	status int
	text   string
}

func gistOf(reply wire.Reply, id string) gist {
	body, _ := decode[errorBody](reply.Body)
	return gist{reply.Status, strings.ReplaceAll(body.Error+body.Code, id, "")}
}

// correlationOf gives a listed entry's correlationID, whoever made it.
func correlationOf(row json.RawMessage) string {
	paid, _ := decode[payout](row)
	other, _ := decode[struct{ CorrelationID string }](row)
	return cmp.Or(paid.Payment.CorrelationID, other.CorrelationID)
}
