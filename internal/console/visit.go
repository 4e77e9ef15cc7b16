package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
)

const (
	maxFormBytes = 64 << 10
	// freeFormBytes are paid for by the limit on connections. No form of a stranger's, such as a sign-in, is larger.
	freeFormBytes = 8 << 10
	// exportBytes allows for one page of a list, which is what an export holds at a time.
	exportBytes = 8 << 20
	// maxFileFormBytes allows for a file that did not compress, in base64.
	maxFileFormBytes = payoutfile.MaxBytes * 3 / 2
	maxFileForms     = 4
)

// visit is one request, and who made it.
type visit struct {
	*http.Request
	w http.ResponseWriter
	language
	// token and who are empty on a route that needs no session.
	token token
	who   access.Principal
}

// refusal is an error in the console's own words.
type refusal struct {
	status  int
	message string // a key of the catalogue
}

func (r refusal) Error() string { return english.say(r.message) }

var (
	errNotFound   = refusal{http.StatusNotFound, "error.not_found"}
	errForbidden  = refusal{http.StatusForbidden, "error.forbidden"}
	errForged     = refusal{http.StatusForbidden, "error.forged"}
	errUnreadable = refusal{http.StatusBadRequest, "error.unreadable"}
	errTooLarge   = refusal{http.StatusRequestEntityTooLarge, "error.too_large"}
	errBusy       = refusal{http.StatusServiceUnavailable, "error.busy"}
	errNoMemory   = refusal{http.StatusServiceUnavailable, "error.no_memory"}
)

func (c *console) serve(r route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		v := &visit{Request: request, w: w, language: languageOf(request)}
		if err := c.handle(v, r); err != nil {
			c.fail(v, err)
		}
	})
}

// handle lets through a visit whose session has the role and, if it posts, whose form is our own.
func (c *console) handle(v *visit, r route) error {
	if r.role != anyone {
		if err := c.identify(v); err != nil {
			return err
		}
		if !v.who.Role.Allows(r.role) {
			return errForbidden
		}
	}
	limit, share := int64(maxFormBytes), budget.Callers
	if r.role == anyone {
		limit = freeFormBytes
	}
	if r.path == "/batches/preview" || r.path == "/batches/pay" {
		select {
		case c.fileForms <- struct{}{}:
			defer func() { <-c.fileForms }()
		default:
			return errBusy
		}
		limit, share = maxFileFormBytes, budget.Bulk
		// A file may take longer to arrive than the server allows other requests.
		connection, deadline := http.NewResponseController(v.w), time.Now().Add(patience)
		_, _ = connection.SetReadDeadline(deadline), connection.SetWriteDeadline(deadline.Add(patience))
	}
	needed := v.formBytes(limit)
	if strings.HasSuffix(r.path, ".csv") || r.path == "/batches/{name}/reveal" {
		needed, share = exportBytes, budget.Replies
	}
	memory := share.Account()
	defer memory.Release()
	if memory.Take(needed) != nil {
		return errNoMemory
	}
	if err := v.readForm(limit); err != nil {
		return err
	}
	if r.role != anyone && v.Method == http.MethodPost && !v.token.signed(v.field("csrf")) {
		return errForged
	}
	return r.handle(v)
}

// formBytes is the memory that reading the form takes: the body, and the values that it is parsed into.
func (v *visit) formBytes(limit int64) int64 {
	size := v.ContentLength
	if size < 0 {
		size = limit
	}
	if size <= freeFormBytes || size > limit {
		return 0 // one past the limit is refused unread
	}
	return 2 * size
}

func (v *visit) readForm(limit int64) error {
	if v.ContentLength > limit {
		return errTooLarge
	}
	v.Body = http.MaxBytesReader(v.w, v.Body, limit)
	err := v.ParseForm()
	if err == nil && strings.HasPrefix(v.Header.Get("Content-Type"), "multipart/") {
		err = v.ParseMultipartForm(limit) // all in memory, so that no list of CPFs is left on a disk
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errTooLarge
	}
	// PostgreSQL fails a query that holds such text, which would look like an outage.
	query, _ := url.QueryUnescape(v.URL.RawQuery)
	if address := v.URL.Path + query; err != nil || !utf8.ValidString(address) || strings.Contains(address, "\x00") {
		return errUnreadable
	}
	return nil
}

// field gives a posted value, without the spaces that come with pasting.
func (v *visit) field(name string) string { return strings.TrimSpace(v.PostForm.Get(name)) }

func (v *visit) query(name string) string { return v.URL.Query().Get(name) }

func (v *visit) paging() payment.Paging {
	return payment.Paging{After: v.query("after"), Limit: pageSize}
}

func (v *visit) goTo(address string) error {
	http.Redirect(v.w, v.Request, address, http.StatusSeeOther) //nolint:gosec // every caller gives a path under Root
	return nil
}

// done ends an action on a page that says what happened, so that reloading repeats nothing.
func (v *visit) done(path, message string) error {
	return v.goTo(path + "?done=" + strings.TrimPrefix(message, "done."))
}

var refusedWith = map[payment.Code]int{
	payment.InvalidRequest:   http.StatusBadRequest,
	payment.Conflict:         http.StatusConflict,
	payment.AlreadyResolved:  http.StatusConflict,
	payment.ExternalIDReused: http.StatusConflict,
	payment.TooLate:          http.StatusConflict,
	payment.TooLarge:         http.StatusRequestEntityTooLarge,
}

// explain gives an error's status, and its cause in the visitor's language.
func (c *console) explain(v *visit, err error) (status int, message string) {
	if own, ok := errors.AsType[refusal](err); ok {
		return own.status, v.say(own.message)
	}
	if errors.Is(err, budget.ErrSpent) {
		return c.explain(v, errNoMemory)
	}
	code := payment.CodeOf(err)
	if code == payment.NotFound {
		return c.explain(v, errNotFound)
	}
	if status, ok := refusedWith[code]; ok {
		return status, v.relay(err.Error())
	}
	// The core says why a request must wait, as after a recovery. Any other failure leaves the outcome unknown.
	if code == payment.Unavailable && isRelayed(err.Error()) {
		return http.StatusServiceUnavailable, v.relay(err.Error())
	}
	c.logFailure(v, err)
	return http.StatusServiceUnavailable, v.say("error.unavailable")
}

func (c *console) logFailure(v *visit, err error) {
	if v.Context().Err() == nil {
		c.Logger.Error("a console request failed", "route", v.Pattern, "error", errors.Join(err, errors.Unwrap(err)))
	}
}

func (c *console) fail(v *visit, err error) {
	if payment.CodeOf(err) == payment.Unauthorized {
		_ = v.goTo(signInPath(v))
		return
	}
	if err := c.render(v, page{name: "error", title: v.say("error.title"), refused: err}); err != nil {
		c.logFailure(v, err)
		http.Error(v.w, v.say("error.unavailable"), http.StatusServiceUnavailable)
	}
}
