// Package metrics tells Prometheus what a node does, and how its database stands.
//
// Every label comes from the code or the configuration. None holds an id, a key or a person's data.
package metrics

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/provider"
)

// Meter counts what this node does. It is an engine.Meter.
type Meter struct {
	registry       *prometheus.Registry
	commits        prometheus.Histogram
	commitFailures prometheus.Counter
	events         *prometheus.CounterVec
	calls          *prometheus.CounterVec
	callErrors     *prometheus.CounterVec
	callTimes      *prometheus.HistogramVec
	requests       *prometheus.CounterVec
	requestTimes   *prometheus.HistogramVec
}

// NewMeter makes a Meter with a registry of its own, so a program may open several gateways.
func NewMeter(version string) *Meter {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	with.NewGauge(prometheus.GaugeOpts{Name: "pixonce_build_info", Help: "The running version.", ConstLabels: prometheus.Labels{"version": version}}).Set(1)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help,
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}}, labels)
	}
	return &Meter{
		registry:       registry,
		commits:        seconds("pixonce_commit_seconds", "Time to load, decide and commit one group of writes.").WithLabelValues().(prometheus.Histogram),
		commitFailures: counter("pixonce_commit_failures_total", "Commits that the database did not confirm.").WithLabelValues(),
		events:         counter("pixonce_events_total", "Events that this node committed.", "type"),
		calls:          counter("pixonce_provider_calls_total", "Sends and lookups, by what the provider said.", "provider", "call", "outcome"),
		callErrors:     counter("pixonce_provider_errors_total", "Calls that point to trouble at the provider as a whole.", "provider"),
		callTimes:      seconds("pixonce_provider_call_seconds", "Time that a send or a lookup took.", "provider", "call"),
		requests:       counter("pixonce_http_requests_total", "API requests answered.", "route", "status"),
		requestTimes:   seconds("pixonce_http_request_seconds", "Time to answer an API request, with any wait that it asked for.", "route"),
	}
}

// Committed counts a commit and its events.
func (m *Meter) Committed(done *engine.Committed, took time.Duration) {
	if done == nil {
		m.commitFailures.Inc()
		return
	}
	m.commits.Observe(took.Seconds())
	for events := done.Changes.Events; len(events) > 0; {
		run := 1 // Neighbours are mostly of one type, and the committer waits for this.
		for run < len(events) && events[run].Type == events[0].Type {
			run++
		}
		m.events.WithLabelValues(string(events[0].Type)).Add(float64(run))
		events = events[run:]
	}
}

var outcomes = map[provider.Outcome]string{
	provider.Unclear: "unclear", provider.Found: "found", provider.NoSuchKey: "no_such_key", provider.Duplicate: "duplicate",
	provider.Refused: "refused", provider.NoBalance: "no_balance", provider.Unavailable: "unavailable", provider.NotSent: "not_sent",
	provider.Unreadable: "unreadable", provider.Mentioned: "mentioned",
}

// Called counts a provider call.
func (m *Meter) Called(name string, send bool, outcome provider.Outcome, took time.Duration) {
	call := "lookup"
	if send {
		call = "send"
	}
	m.calls.WithLabelValues(name, call, outcomes[outcome]).Inc()
	m.callTimes.WithLabelValues(name, call).Observe(took.Seconds())
	// The series must exist at zero, or the first errors would show no increase.
	if errors := m.callErrors.WithLabelValues(name); core.Failing(outcome) {
		errors.Inc()
	}
}

// Answered counts an HTTP request. The route must be a pattern, never a path.
func (m *Meter) Answered(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.requestTimes.WithLabelValues(route).Observe(took.Seconds())
}
