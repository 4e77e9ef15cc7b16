// Package console serves the web pages through which people find payments, resolve cases and pay
// batches. Every page is rendered here, and works without its script.
package console

import (
	"cmp"
	"log/slog"
	"net/http"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/admission"
	"github.com/pixonce/pixonce/internal/batch"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/recovery"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/sandbox"
)

// Root is the path under which the console is served.
const Root = "/console"

// pageSize is how many rows a list shows at once.
const pageSize = 50

// Config is what the console runs on.
type Config struct {
	Engine   *engine.Engine
	Keys     *access.Keyring
	Batches  *batch.Service
	Recovery *recovery.Service
	// Sandbox is set only where the provider is the built-in one. It adds the sandbox's controls,
	// and the link that signs in.
	Sandbox *sandbox.Sandbox
	Logger  *slog.Logger
}

type console struct {
	Config
	store *store.Store
	pages map[language]pages
	// fileForms has a token for each form with a file that is in memory.
	fileForms chan struct{}
	// sessionReads bounds the reads that strangers can cause with made-up cookies.
	sessionReads *semaphore.Weighted
	wrongKeys    *admission.Throttle
	// refunding makes a second click or tab see the first one's refund, where the core would store it as failed.
	refunding sync.Mutex
}

// anyone is the role of a route that needs no session.
const anyone access.Role = ""

type route struct {
	method, path string
	role         access.Role
	handle       func(*visit) error
}

func (c *console) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	routes := []route{
		{get, "/signin", anyone, c.signInPage},
		{post, "/signin", anyone, c.signIn},
		{get, "/language/{language}", anyone, c.chooseLanguage},
		{post, "/signout", access.Read, c.signOut},

		{get, "/{$}", access.Read, c.overview},
		{post, "/pause", access.Admin, c.pause},
		{get, "/resume", access.Admin, c.resumePage},
		{post, "/resume", access.Admin, c.resume},
		{post, "/resume/check", access.Admin, c.checkResume},
		{post, "/resume/force", access.Admin, c.forceResume},

		{post, "/search", access.Read, c.sealSearch},
		{get, "/search", access.Read, c.search},
		{get, "/operations", access.Read, c.operations},
		{get, "/operations.csv", access.Read, c.exportOperations},
		{get, "/operations/{key}", access.Read, c.operation},
		{post, "/operations/{key}/reveal", access.Admin, c.revealOperation},
		{post, "/operations/{key}/ask", access.Write, c.ask},
		{post, "/operations/{key}/approve", access.Admin, c.approve},
		{post, "/operations/{key}/reject", access.Admin, c.reject},
		{get, "/pix/{id}", access.Read, c.movement},
		{post, "/pix/{id}/reveal", access.Admin, c.revealMovement},
		{post, "/pix/{id}/assign", access.Admin, c.assign},
		{post, "/pix/{id}/refund", access.Admin, c.refundFromPix},

		{get, "/cases", access.Read, c.cases},
		{get, "/cases.csv", access.Read, c.exportCases},
		{get, "/cases/{id}", access.Read, c.oneCase},
		{post, "/cases/{id}/reveal", access.Admin, c.revealEvidence},
		{post, "/cases/{id}/resolve", access.Admin, c.resolve},
		{post, "/cases/{id}/refund", access.Admin, c.refundFromCase},

		{get, "/batches", access.Read, c.batches},
		{post, "/batches/preview", access.Write, c.previewBatch},
		{post, "/batches/pay", access.Write, c.payBatch},
		{get, "/batches/{name}", access.Read, c.batch},
		{get, "/batches/{name}/result.csv", access.Read, c.exportResult},
		{post, "/batches/{name}/reveal", access.Admin, c.revealResult},

		{get, "/wallets", access.Read, c.wallets},
		{get, "/wallets.csv", access.Read, c.exportWallets},
		{get, "/wallet", access.Read, c.wallet},
		{get, "/wallet.csv", access.Read, c.exportStatement},

		{get, "/reconciliations", access.Read, c.reconciliations},
		{get, "/reconciliations/{id}", access.Read, c.reconciliation},
		{get, "/reconciliations/{id}/findings.csv", access.Read, c.exportFindings},

		{get, "/audit", access.Admin, c.auditLog},
		{get, "/audit.csv", access.Admin, c.exportAudit},

		{get, "/", access.Read, func(*visit) error { return errNotFound }},
	}
	if c.Sandbox != nil {
		routes = append(routes,
			route{get, "/enter", anyone, c.enter},
			route{get, "/sandbox", access.Read, c.sandboxPage},
			route{post, "/sandbox/faults", access.Write, c.setFaults},
			route{post, "/sandbox/try", access.Write, c.try},
			route{post, "/operations/{key}/play-payer", access.Write, c.playPayer},
		)
	}
	return routes
}

// New gives the handler for Root and every path under it.
func New(config Config) http.Handler {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	c := &console{Config: config, store: config.Engine.Store(), fileForms: make(chan struct{}, maxFileForms)}
	c.sessionReads = semaphore.NewWeighted(maxSessionReads)
	c.wrongKeys = admission.NewThrottle("console sign-ins", wrongKeysBurst, config.Logger)
	c.pages = map[language]pages{english: c.parsePages(english), portuguese: c.parsePages(portuguese)}

	mux := http.NewServeMux()
	for _, r := range c.routes() {
		mux.Handle(r.method+" "+Root+r.path, c.serve(r))
	}
	mux.HandleFunc("GET "+Root+"/assets/{name}", serveAsset)

	// This refuses other sites' forms by the browser's own headers, and so covers signing in too.
	// Within a session every form also carries a token.
	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(c.serve(route{role: anyone, handle: func(*visit) error { return errForged }}))
	return guarded(sameOrigin.Handler(mux))
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
