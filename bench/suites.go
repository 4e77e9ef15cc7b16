package main

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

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
	for title, work := range map[string]workload{"charges paid in order": credits, "charges paid in any order, after a restart": coldCredits} {
		if r[title], err = l.race(ctx, title, work, sqlite.entrant(), postgres.entrant(), handWithCharges); err != nil {
			break
		}
	}
	return r, err
}

func overHTTP(ctx context.Context, l *lab) (results, error) { return l.both(ctx, "http ", behindHTTP) }

// latency offers withdrawals at half the recipe's top rate.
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
		return t.offer(ctx, rate, l.span)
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
