// Package pixonce is a gateway that makes Pix payments exactly once, inside your own program.
//
// Open a Gateway, call it, and mount its Handler where your provider's webhooks can reach it. Give
// each payment an id, save that id before you call, and repeat it on every retry. An error never means
// that a payment failed: only an operation's Status does.
//
// To call a gateway that runs elsewhere, use package client.
package pixonce

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"sync"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/api"
	"github.com/pixonce/pixonce/internal/backup"
	"github.com/pixonce/pixonce/internal/batch"
	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/internal/metrics"
	"github.com/pixonce/pixonce/internal/push"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/internal/recovery"
	"github.com/pixonce/pixonce/internal/store"
)

// ErrNoProvider is Open's answer to a Config with neither a provider nor the sandbox.
var ErrNoProvider = errors.New("no provider is configured")

type door = inside.Door

// Gateway is one node. It is safe for concurrent use, and beside other nodes on the same database.
type Gateway struct {
	door
	config   Config
	engine   *engine.Engine
	keys     *access.Keyring
	pusher   *push.Pusher
	batches  *batch.Service
	recovery *recovery.Service
	api      http.Handler
	mux      *http.ServeMux
	tls      *tls.Config

	// life ends when Close begins. Close then waits for the workers, and closes what is held, last first.
	life      context.Context
	end       context.CancelFunc
	workers   sync.WaitGroup
	held      []io.Closer
	closeOnce sync.Once
	closeErr  error
}

// Open creates or migrates the database, and starts sending and looking up whatever is due. It needs
// no provider to be reachable. The context bounds only the opening; Close ends the gateway.
func Open(ctx context.Context, config Config) (*Gateway, error) {
	if len(config.Providers) == 0 && !config.Sandbox {
		return nil, ErrNoProvider
	}
	return assemble(config, func(g *Gateway) error { return g.start(ctx) })
}

// Attach opens a database that exists, to administer it beside a running gateway or with none. It
// needs no provider, sends nothing and starts no work of its own. It refuses a database that Open has yet to migrate.
func Attach(ctx context.Context, config Config) (*Gateway, error) {
	return assemble(config, func(g *Gateway) error {
		providers, err := connect(config.Providers)
		if err != nil {
			return err
		}
		return g.open(ctx, providers, false)
	})
}

func assemble(config Config, build func(*Gateway) error) (*Gateway, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	g := &Gateway{config: config, mux: http.NewServeMux()}
	g.life, g.end = context.WithCancel(context.Background()) //nolint:gosec // Close calls it
	if err := build(g); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func (g *Gateway) start(ctx context.Context) error {
	providers, err := connect(g.config.Providers)
	if err != nil {
		return err
	}
	if err := g.config.checkDatabaseLink(providers); err != nil {
		return err
	}
	if err := g.startTLS(); err != nil {
		return err
	}
	var play *builtInSandbox
	if g.config.Sandbox {
		if play, err = newBuiltInSandbox(ctx); err != nil {
			return err
		}
		g.held, providers = append(g.held, play), []engine.Provider{play.provider}
	}
	if err := g.open(ctx, providers, true); err != nil {
		return err
	}
	if err := g.checkIDSecret(ctx); err != nil {
		return err
	}
	if err := g.engine.Do(ctx, core.Bind{Sandbox: g.config.Sandbox}); err != nil {
		return err
	}
	if play != nil {
		if err := play.start(g.config.Database+"-books", g.mux); err != nil {
			return err
		}
	}
	if !store.IsPostgres(g.config.Database) {
		watch, err := backup.WatchLog(g.config.Database)
		if err != nil {
			return err
		}
		g.held = append(g.held, watch)
		g.background(func(ctx context.Context) { watch.Run(ctx, g.config.Logger) })
	}
	g.mountConsole(play)
	if err := g.pusher.Subscribe(ctx); err != nil {
		return err
	}
	g.engine.Dispatch()
	g.background(g.pusher.Run)
	g.background(g.batches.Run)
	g.background(func(ctx context.Context) {
		(&reconcile.Reconciler{Engine: g.engine}).Schedule(ctx, cmp.Or(g.config.ReconcileEvery, reconcile.DefaultEvery), g.config.Logger)
	})
	return nil
}

// open starts the engine on the database, and mounts what is served.
func (g *Gateway) open(ctx context.Context, providers []engine.Provider, serves bool) error {
	config := g.config
	options := store.Options{MustExist: true, Older: store.RefuseOlder}
	if serves {
		options = store.Options{}
		// A wrong id_secret must not keep a command such as pause from running.
		options.IDSecret, _ = core.ParseSecret(config.IDSecret) // the config has been checked
	}
	if !store.IsPostgres(config.Database) {
		if _, err := os.Stat(config.Database); errors.Is(err, os.ErrNotExist) && options.MustExist {
			return fmt.Errorf("there is no database at %s", config.Database)
		}
		hold, err := backup.Hold(config.Database)
		if err != nil {
			return err
		}
		g.held = append(g.held, hold)
	}
	database, err := store.Open(ctx, config.Database, options)
	if err != nil {
		return err
	}
	g.held = append(g.held, database)
	g.keys = access.New(database)
	meter := metrics.NewMeter(Version())
	g.engine = engine.Start(engine.Config{Store: database, Meter: meter, Providers: providers, Logger: config.Logger,
		StuckAfter: config.StuckAfter, SynchronousReplication: config.SynchronousReplication,
		Serves: serves, GuardHistory: config.GuardHistory, MaxDowntime: config.MaxDowntime})
	g.recovery = recovery.New(g.engine, g.keys)
	if g.pusher, err = push.New(g.engine, config.subscribers(), config.Logger); err != nil {
		return err
	}
	g.batches = batch.New(g.engine, budget.Bulk, config.Logger)
	g.door = inside.NewDoor(inside.Parts{Engine: g.engine, Keys: g.keys, Pusher: g.pusher, Batches: g.batches, Recovery: g.recovery})
	scraper := &metrics.Scraper{Meter: meter, Engine: g.engine, Batches: g.batches, Pusher: g.pusher, Logger: config.Logger}
	if !store.IsPostgres(config.Database) {
		scraper.LogBytes = func() int64 { return backup.LogBytes(config.Database) }
	}
	g.api = api.New(api.Config{Observe: meter.Answered, Metrics: scraper.Write,
		Engine: g.engine, Keys: g.keys, Pusher: g.pusher, Batches: g.batches, Logger: config.Logger, Version: Version()})
	g.mux.Handle("/", g.api)
	return nil
}

// background runs work beside the engine. Its context ends when Close begins, and Close waits for it.
func (g *Gateway) background(work func(ctx context.Context)) {
	g.workers.Go(func() { work(g.life) })
}

// Close refuses new requests, ends waits, and returns once the provider calls in flight are recorded.
// It may be called more than once.
func (g *Gateway) Close() error {
	g.closeOnce.Do(func() {
		g.end()
		if g.engine != nil {
			g.engine.Close()
		}
		g.workers.Wait()
		for _, held := range slices.Backward(g.held) {
			g.closeErr = errors.Join(g.closeErr, held.Close())
		}
	})
	return g.closeErr
}
