package admission

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// After a burst, more than tolerated wrong credentials a second are a flood.
	toleratedPerSecond = 10
	// A flood is answered at this pace, but no answer waits more than longestDelay.
	answersPerSecond = 500
	longestDelay     = time.Second

	logEvery = 10 * time.Second
)

// Throttle logs and slows the requests whose credentials were wrong. It sees a request only after that check, so
// it can never lock out a caller whose credentials are right.
type Throttle struct {
	what             string
	logger           *slog.Logger
	tolerated, paced *rate.Limiter
	lines            rate.Sometimes
	unlogged         atomic.Int64
}

// NewThrottle makes a throttle for one kind of credentials, which lets a burst of wrong ones pass.
func NewThrottle(what string, burst int, logger *slog.Logger) *Throttle {
	return &Throttle{
		what: what, logger: logger, lines: rate.Sometimes{Interval: logEvery},
		tolerated: rate.NewLimiter(toleratedPerSecond, burst), paced: rate.NewLimiter(answersPerSecond, 1),
	}
}

// Refused counts a request with wrong credentials. In a flood it waits first, and then reports true.
func (t *Throttle) Refused(request *http.Request) (flood bool) {
	t.unlogged.Add(1)
	flood = !t.tolerated.Allow()
	t.lines.Do(func() {
		from, _, _ := net.SplitHostPort(request.RemoteAddr)
		t.logger.Warn("wrong credentials were refused", "for", t.what, "count", t.unlogged.Swap(0), "lastFrom", from, "throttled", flood)
	})
	if flood {
		ctx, cancel := context.WithTimeout(request.Context(), longestDelay)
		defer cancel()
		if t.paced.Wait(ctx) != nil {
			<-ctx.Done()
		}
	}
	return flood
}
