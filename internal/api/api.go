// Package api serves the gateway over HTTP: /v1, the providers' webhooks, /healthz and /openapi.json.
//
// Each route is declared once, and that declaration drives both the checks on a request and the
// OpenAPI file. Huma writes the file and binds the routes. It reads no request, since it would parse
// each body twice and still let repeated fields through.
package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/admission"
	"github.com/pixonce/pixonce/internal/batch"
	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/push"
	"github.com/pixonce/pixonce/payment"
)

// Config is what the API runs on. Engine, Keys and Batches are required.
type Config struct {
	Engine *engine.Engine
	Keys   *access.Keyring
	Logger *slog.Logger
	// Pusher has the subscribers, if there are any.
	Pusher *push.Pusher
	// Batches is shared with whatever else takes files, so that the node reads one at a time.
	Batches *batch.Service
	// Metrics, if set, writes the body of GET /metrics.
	Metrics func(context.Context, io.Writer) error
	// Version is the build's, for GET /v1/status.
	Version string
	// Observe, if set, is told of each request once it is answered. The route is a pattern, such as
	// "GET /v1/operations/{externalId}", or Unmatched. It must be quick, and safe for concurrent use.
	Observe func(route string, status int, took time.Duration)
}

// Unmatched stands, in logs and metrics, for a request that no route takes.
const Unmatched = "unmatched"

// So many wrong credentials are answered 401 before they count as a flood. A backend whose key was revoked has
// many requests under way.
const (
	wrongKeysBurst     = 500
	wrongWebhooksBurst = 100
)

var errThrottled = payment.Errorf(throttled, "the credentials are missing, unknown or revoked, as those of many requests have been")

// routes lists every route. Each file of routes adds its line here.
func (s *server) routes() []route {
	return slices.Concat(
		s.createRoutes(),
		s.operationRoutes(),
		s.batchRoutes(),
		s.walletRoutes(),
		s.eventRoutes(),
		s.subscriberRoutes(),
		s.caseRoutes(),
		s.reconciliationRoutes(),
		s.webhookRoutes(),
		s.gatewayRoutes(),
		s.metricsRoutes(),
	)
}

// route is one method on one path.
type route struct {
	method, path string
	// id, tag, summary and description are for the OpenAPI file.
	id, tag, summary, description string
	// role is the least that a key needs. A route is closed without one, unless it is open.
	role access.Role
	// open routes take no API key, and any query.
	open bool
	// query lists the parameters allowed. Any other is refused.
	query []parameter
	// body and reply are the types of the JSON taken and given. A body is read by call.decode.
	body, reply reflect.Type
	// upload marks a body that is a file. download is the type of a reply that is a stream, not JSON.
	upload   bool
	download string
	// maxBody replaces MaxBody.
	maxBody int64
	// creates marks a route that answers through call.stored: 201, or 200 for a replay.
	creates bool
	// refusals lists the codes that it gives beyond those that any route may.
	refusals []payment.Code
	// handle gives the reply's body, or an error that becomes a problem.
	handle func(*call) (any, error)
}

type server struct {
	Config
	mux      *http.ServeMux
	document func() ([]byte, error)
	// outages spaces out the log lines about 503s, which come by the thousand.
	outages                  rate.Sometimes
	wrongKeys, wrongWebhooks *admission.Throttle
	// healthChecks lets strangers put only one check at a time in the queue of writes.
	healthChecks singleflight.Group
}

// New makes the API's handler. It answers every path, so mount anything else in front of it.
func New(config Config) http.Handler {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.Pusher = cmp.Or(config.Pusher, &push.Pusher{})
	s := &server{Config: config, mux: http.NewServeMux(), outages: rate.Sometimes{Interval: 10 * time.Second}}
	s.wrongKeys = admission.NewThrottle("API keys", wrongKeysBurst, config.Logger)
	s.wrongWebhooks = admission.NewThrottle("webhooks", wrongWebhooksBurst, config.Logger)
	routes := s.routes()
	s.document = sync.OnceValues(func() ([]byte, error) { return describe(routes) })

	adapter := humago.NewAdapter(s.mux, "")
	for _, rt := range routes {
		pattern := rt.method + " " + rt.path
		adapter.Handle(&huma.Operation{Method: rt.method, Path: rt.path}, func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			s.serve(pattern, &rt, w, r)
		})
	}
	s.mux.HandleFunc("/", s.serveUnmatched)
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The mux would redirect such a path, and so send a payment to a route that its caller never named.
	if !strings.HasPrefix(r.URL.Path, "/") || path.Clean(r.URL.Path) != r.URL.Path {
		s.serveUnmatched(w, r)
		return
	}
	s.mux.ServeHTTP(w, r)
}

func (s *server) serve(pattern string, rt *route, w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	c := &call{Request: r, writer: w, route: rt, status: http.StatusOK}
	c.bodyMemory, c.replyMemory = budget.Strangers.Account(), budget.Replies.Account()
	if r.Method == http.MethodPost {
		c.replyMemory = budget.Callers.Account() // slow readers of lists must not keep a write from its answer
	}
	defer c.release()
	if err := s.answer(c); err != nil {
		c.release()
		err = s.throttle(c, err)
		s.report(pattern, err)
		c.refuse(err)
	}
	if s.Observe != nil {
		s.Observe(pattern, c.status, time.Since(began))
	}
}

// throttle slows and logs a refusal of credentials, and lets any other error through.
func (s *server) throttle(c *call, err error) error {
	if payment.CodeOf(err) != payment.Unauthorized {
		return err
	}
	wrong := s.wrongKeys
	if errors.Is(err, errNotFromProvider) {
		wrong = s.wrongWebhooks
	}
	if wrong.Refused(c.Request) {
		return errThrottled
	}
	return err
}

func (s *server) answer(c *call) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			// Only the runtime's own messages are sure to hold nothing of the request.
			if _, safe := cause.(runtime.Error); !safe {
				cause = reflect.TypeOf(cause)
			}
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if !c.route.open {
		if err := s.authenticate(c); err != nil {
			return err
		}
		if err := cmp.Or(c.principal.Require(c.route.role), c.parseQuery()); err != nil {
			return err
		}
	}
	reply, err := c.route.handle(c)
	if err != nil {
		return err
	}
	if write, streams := reply.(stream); streams {
		return s.download(c, write)
	}
	return c.send(jsonType, reply)
}

func (s *server) authenticate(c *call) (err error) {
	scheme, secret, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		secret = ""
	}
	c.principal, err = s.Keys.Authenticate(c.Context(), strings.TrimSpace(secret))
	if payment.CodeOf(err) == payment.Unauthorized {
		c.writer.Header().Set("WWW-Authenticate", "Bearer")
	}
	if err != nil {
		return err
	}
	return c.trust()
}

func (s *server) serveUnmatched(w http.ResponseWriter, r *http.Request) {
	s.serve(Unmatched, &route{open: true, handle: s.explainUnmatched}, w, r)
}

func (s *server) explainUnmatched(c *call) (any, error) {
	if strings.HasPrefix(c.URL.Path+"/", "/v1/") {
		if err := s.authenticate(c); err != nil {
			return nil, err
		}
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		_, pattern := s.mux.Handler(&http.Request{Method: method, URL: c.URL})
		if strings.Contains(pattern, " ") && path.Clean(c.URL.Path) == c.URL.Path {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return nil, payment.Errorf(payment.NotFound, "no route has this path; /openapi.json lists them")
	}
	methods := strings.Join(allowed, ", ")
	c.writer.Header().Set("Allow", methods)
	return nil, payment.Errorf(methodNotAllowed, "this path takes only %s", methods)
}
