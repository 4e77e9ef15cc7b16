package sandbox

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// dialects holds each provider's constructor. The sandbox's options and books are ready when it runs.
var dialects = map[string]func(*Sandbox) dialect{
	"efi":   newEfi,
	"lbpay": newLBPay,
	"woovi": newWoovi,
}

// A dialect translates one provider's wire, and does nothing else. Its handlers reach the books
// through the call's place, draft, approve and lookup, which apply the faults and feed the audit.
// Other reads go straight to Sandbox.books.
type dialect interface {
	routes() []route
	// authorized checks a call's credentials; for a bearer token, with Sandbox.tokens.
	authorized(*http.Request) bool
	// refusal is the provider's own body for a 401, a 413 or a 429.
	refusal(status int) reply
	// announce gives the webhooks for a notice: none, if the provider keeps quiet about it.
	announce(books.Notice) []message
}

// role says what the sandbox does around a route's handler.
type role uint8

const (
	public role = iota // no credentials and no fault, as for a token
	setup              // credentials and no fault, as for a webhook's registration
	read               // may meet a fault
	write              // meets its fault in place, draft or approve
)

type route struct {
	pattern string // as for http.ServeMux
	role    role
	// handle always runs, so that the audit sees even a lost request. Where a fault spoils the
	// call, its reply is thrown away.
	handle func(*call) reply
}

// reply is a status and a body to send as JSON. A nil body is none.
type reply struct {
	status int
	body   any
}

func (r reply) send(w http.ResponseWriter) {
	if r.body == nil {
		w.WriteHeader(r.status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body) // The client may have gone.
}

// message is one webhook.
type message struct {
	// suffix is added to the end of the registered URL.
	suffix string
	// header adds to, and overrides, the headers of the registration.
	header http.Header
	body   []byte
}

// jsonBody encodes a wire type of our own, which cannot fail.
func jsonBody(value any) []byte {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return body
}

// DeadPixKey is a well-formed Pix key that no account has, in every dialect.
const DeadPixKey = "no-such-key@example.com"

// checkPixKey checks the form of a key that comes with no type. Eleven bare digits are a CPF.
func checkPixKey(key string) error {
	if key == DeadPixKey {
		return errors.New("no account has this Pix key")
	}
	_, err := pix.ParseKey(key, "")
	if errors.Is(err, pix.ErrAmbiguousKey) {
		_, err = pix.ParseKey(key, pix.KeyCPF)
	}
	return err
}

func wireTime(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

// pageOf cuts a query's page out of a list that a dialect has filtered itself.
func pageOf[T any](all []T, query books.Query) []T {
	return all[min(query.Offset, len(all)):min(query.Offset+query.Limit, len(all))]
}
