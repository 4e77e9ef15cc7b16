package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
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

// handVariants are the recipe's best settings. A quick run keeps those that have won.
func (l *lab) handVariants(withdrawing bool) []entrant {
	variants := []entrant{handWritten(32, false), handWritten(64, false)}
	if !l.quick {
		variants = append(variants, handWritten(8, false), handWritten(16, false))
		if withdrawing {
			variants = append(variants, handWritten(32, true))
		}
	}
	return variants
}

func (l *lab) rivals(withdrawing bool, through func(entrant) entrant) []entrant {
	entrants := append([]entrant{sqlite.entrant(), postgres.entrant()}, l.handVariants(withdrawing)...)
	for i := range entrants {
		entrants[i] = through(entrants[i])
	}
	return entrants
}

func directly(e entrant) entrant { return e }

func (l *lab) both(ctx context.Context, prefix string, through func(entrant) entrant, queues ...entrant) (r results, err error) {
	r = results{}
	if r[prefix+"withdrawals"], err = l.race(ctx, prefix+"withdrawals", withdrawals, append(l.rivals(true, through), queues...)...); err == nil {
		r[prefix+"credits"], err = l.race(ctx, prefix+"credits", credits, l.rivals(false, through)...)
	}
	return r, err
}

func throughPackage(ctx context.Context, l *lab) (results, error) {
	return l.both(ctx, "", directly, riverEntrant, dbosEntrant)
}

// charges measures credits in any order, and against a recipe that also keeps its charges.
func charges(ctx context.Context, l *lab) (r results, err error) {
	r = results{}
	for title, work := range map[string]workload{"charges paid in order": credits, "charges paid in any order": scatteredCredits} {
		if r[title], err = l.race(ctx, title, work, sqlite.entrant(), postgres.entrant(), handWithCharges); err != nil {
			break
		}
	}
	return r, err
}

func overHTTP(ctx context.Context, l *lab) (results, error) { return l.both(ctx, "http ", behindHTTP) }

// latency offers withdrawals at half the recipe's top rate, on a schedule that no slow answer delays.
func latency(ctx context.Context, l *lab) (results, error) {
	top, err := l.race(ctx, "top rate", withdrawals, l.handVariants(false)...)
	if err != nil {
		return nil, err
	}
	rate := slices.Max(append(slices.Collect(maps.Values(top)), 2)) / 2
	medians, err := l.interleave(ctx, "p99 ms", l.rivals(false, directly), func(_ entrant, t *trial) (float64, error) {
		if _, err := t.rate(ctx, withdrawals, warmUp); err != nil {
			return 0, err
		}
		items := t.planWithdrawals(int(rate * l.span.Seconds()))
		waits, errs := make([]time.Duration, len(items)), make([]error, len(items))
		var group sync.WaitGroup
		began := time.Now()
		for i := range items {
			due := began.Add(time.Duration(float64(i) / rate * float64(time.Second)))
			time.Sleep(time.Until(due))
			group.Go(func() { errs[i], waits[i] = t.withdraw(ctx, items[i]), time.Since(due) })
		}
		group.Wait()
		if err := errors.Join(errs...); err != nil {
			return 0, err
		}
		slices.Sort(waits)
		return waits[len(waits)*99/100].Seconds() * 1000, t.drain(ctx)
	})
	return results{"p99 to accept, ms": families(medians, math.Min), "offered a second": {"all": rate}}, err
}

func threeNodes(ctx context.Context, l *lab) (r results, err error) {
	one, three := postgres.entrant(), setup{postgres: true, nodes: 3}.entrant()
	one.name, three.name = "one node", "three nodes"
	r = results{}
	if r["nodes withdrawals"], err = l.race(ctx, "nodes withdrawals", withdrawals, one, three); err == nil {
		r["nodes credits"], err = l.race(ctx, "nodes credits", credits, one, three)
	}
	return r, err
}

// slowProvider gives the rate as a share of concurrency ÷ latency, from first request to last settlement.
func slowProvider(ctx context.Context, l *lab) (results, error) {
	const delay, waves = 300 * time.Millisecond, 20
	r := results{}
	for _, concurrency := range []int{64, 1000} {
		title := fmt.Sprintf("share of the ideal rate at %d calls", concurrency)
		entrants := []entrant{setup{concurrency: concurrency}.entrant(), setup{postgres: true, concurrency: concurrency}.entrant()}
		medians, err := l.interleave(ctx, title, entrants, func(_ entrant, t *trial) (float64, error) {
			t.provider.delay.Store(int64(delay))
			if _, err := withdrawals(ctx, t, concurrency); err != nil {
				return 0, err
			}
			took, err := withdrawals(ctx, t, waves*concurrency)
			return float64(waves*delay) / float64(took), err
		})
		if r[title] = medians; err != nil {
			return r, err
		}
	}
	return r, nil
}
