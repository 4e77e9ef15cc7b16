package api

import (
	"bytes"
	"cmp"
	"context"
	"log"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/pixonce/pixonce/internal/admission"
	"github.com/pixonce/pixonce/internal/engine"
)

// Limits on a connection.
const (
	headerTimeout     = 5 * time.Second
	arrivalTimeout    = 20 * time.Second
	replyTimeout      = engine.MaxWait + 30*time.Second
	largeReplyTimeout = 30 * time.Second
	idleTimeout       = 2 * time.Minute
	maxHeaderBytes    = 32 << 10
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
		ErrorLog:          log.New(newErrorLog(cmp.Or(logger, slog.Default())), "", 0),
		BaseContext: func(net.Listener) context.Context {
			return context.WithValue(context.Background(), shutdownKey{}, shutdown)
		},
	}
	server.RegisterOnShutdown(begin)
	admission.Watch(server)
	return server
}

// errorLog bounds the rate of net/http's own lines, since any stranger can cause one with a bad handshake.
type errorLog struct {
	logger *slog.Logger
	lines  *rate.Limiter
}

func newErrorLog(logger *slog.Logger) errorLog {
	return errorLog{logger, rate.NewLimiter(rate.Every(10*time.Second), 5)}
}

func (l errorLog) Write(line []byte) (int, error) {
	if bytes.HasPrefix(line, []byte("http: panic")) || l.lines.Allow() {
		l.logger.Warn(string(bytes.TrimSpace(line)))
	}
	return len(line), nil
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
