package metrics

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"

	"github.com/pixonce/pixonce/internal/batch"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/push"
)

// readTimeout leaves time, within Prometheus's default of ten seconds, to report a database that hangs.
const readTimeout = 5 * time.Second

// Scraper answers scrapes with a Meter's counts and with gauges read from the database, which are
// the same at every node.
type Scraper struct {
	Meter   *Meter
	Engine  *engine.Engine
	Batches *batch.Service
	Pusher  *push.Pusher
	Logger  *slog.Logger
	// LogBytes, if set, gives the size of SQLite's write-ahead log.
	LogBytes func() int64

	mu sync.Mutex
	// searched holds, for each queue, a number before which it has no pending operation in this epoch.
	searched [len(queues)]int64
	epoch    int64
}

// Write writes one scrape in Prometheus's text format. If the database cannot be read it says so
// in a gauge, and still gives the counts, which matter most just then.
func (s *Scraper) Write(ctx context.Context, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	g := gauges{prometheus.NewRegistry()}
	s.mu.Lock()
	err := errors.Join(s.readGateway(ctx, g), s.readProviders(ctx, g), s.readCases(ctx, g),
		s.readBatches(ctx, g), s.readSubscribers(ctx, g), s.readReconciliations(ctx, g))
	s.mu.Unlock()
	if err != nil {
		s.Logger.Warn("the database could not be read for metrics", "error", err)
	}
	g.set("pixonce_database_readable", "1 if this scrape could read the database.", is(err == nil))
	s.readNode(g)

	families, err := prometheus.Gatherers{s.Meter.registry, g.Registry}.Gather()
	for i := 0; i < len(families) && err == nil; i++ {
		_, err = expfmt.MetricFamilyToText(out, families[i])
	}
	return err
}

// gauges are made afresh for each scrape, so none outlives what it measured.
type gauges struct{ *prometheus.Registry }

func (g gauges) by(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(g).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
}

func (g gauges) set(name, help string, value float64) { g.by(name, help).WithLabelValues().Set(value) }

func is(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// age is zero for the zero time.
func age(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(0, time.Since(since).Seconds())
}
