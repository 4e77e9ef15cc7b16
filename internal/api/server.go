package api

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/pixonce/pixonce/internal/engine"
)

// Limits on a connection.
const (
	headerTimeout  = 5 * time.Second
	arrivalTimeout = 20 * time.Second
	replyTimeout   = engine.MaxWait + 30*time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10
)

type shutdownKey struct{}

// NewServer makes a server that throws out slow clients, yet lets a read wait for engine.MaxWait.
// Its Shutdown ends those waits at once, and lets writes finish.
func NewServer(handler http.Handler, logger *slog.Logger) *http.Server {
	shutdown, begin := context.WithCancel(context.Background())
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       arrivalTimeout,
		WriteTimeout:      replyTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(cmp.Or(logger, slog.Default()).Handler(), slog.LevelWarn),
		BaseContext: func(net.Listener) context.Context {
			return context.WithValue(context.Background(), shutdownKey{}, shutdown)
		},
	}
	server.RegisterOnShutdown(begin)
	return server
}

// untilShutdown gives a request's context that also ends when a server from NewServer shuts down.
func untilShutdown(ctx context.Context) (_ context.Context, release func()) {
	shutdown, ok := ctx.Value(shutdownKey{}).(context.Context)
	if !ok {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(shutdown, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
