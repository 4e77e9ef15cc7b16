package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// entrant opens a contender on a new database. Those named "family/variant" are reported as their
// family, by the best of them.
type entrant struct {
	name string
	open func(ctx context.Context, l *lab, provider *stub) (contender, error)
}

// warmUp operations open the connections and prepare the statements, before any timing.
const warmUp = 500

// try opens a contender, lets measure use it, and then audits it.
func (l *lab) try(ctx context.Context, e entrant, measure func(*trial) (float64, error)) (value float64, err error) {
	provider := newStub()
	defer provider.Close()
	c, err := e.open(ctx, l, provider)
	if err != nil {
		return 0, fmt.Errorf("opening %s: %w", e.name, err)
	}
	t := &trial{profile: l.profile, contender: c, provider: provider, want: books{Balance: wallets * opening}}
	if value, err = measure(t); err == nil {
		err = t.check(ctx)
	}
	if err = errors.Join(err, c.close(), l.discard()); err != nil {
		return 0, fmt.Errorf("%s: %w", e.name, err)
	}
	return value, nil
}

// interleave runs each entrant in turn, round after round, and gives each one's median.
func (l *lab) interleave(ctx context.Context, title string, entrants []entrant, measure func(entrant, *trial) (float64, error)) (map[string]float64, error) {
	runs := map[string][]float64{}
	for round := range l.rounds {
		for _, e := range entrants {
			if !l.wants(e.name) {
				continue
			}
			value, err := l.try(ctx, e, func(t *trial) (float64, error) { return measure(e, t) })
			if err != nil {
				return nil, err
			}
			progress("%s, round %d: %s %.1f", title, round+1, e.name, value)
			runs[e.name] = append(runs[e.name], value)
		}
	}
	medians := map[string]float64{}
	for name, values := range runs {
		medians[name] = median(values)
	}
	return medians, nil
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func families(medians map[string]float64, best func(x, y float64) float64) map[string]float64 {
	merged := map[string]float64{}
	for name, value := range medians {
		family, _, _ := strings.Cut(name, "/")
		if other, found := merged[family]; found {
			value = best(value, other)
		}
		merged[family] = value
	}
	return merged
}

// race gives each family's completed operations a second. Each run is sized by the one before, so
// that quick and slow contenders run for about as long.
func (l *lab) race(ctx context.Context, title string, work workload, entrants ...entrant) (map[string]float64, error) {
	if !strings.Contains(title, l.work) {
		return nil, nil
	}
	last := map[string]float64{}
	medians, err := l.interleave(ctx, title, entrants, func(e entrant, t *trial) (rate float64, err error) {
		if rate, err = t.rate(ctx, work, warmUp); err != nil {
			return 0, err
		}
		last[e.name], err = t.rate(ctx, work, max(warmUp, int(max(rate, last[e.name])*l.span.Seconds())))
		return last[e.name], err
	})
	return families(medians, math.Max), err
}

func (t *trial) rate(ctx context.Context, work workload, n int) (float64, error) {
	took, err := work(ctx, t, n)
	return math.Round(float64(n) / took.Seconds()), err
}
