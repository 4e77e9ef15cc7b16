package sim

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"testing"
	"time"
)

var (
	first      = flag.Uint64("first", 1, "the first seed")
	seeds      = flag.Uint64("seeds", 250, "how many seeds to run")
	operations = flag.Int("operations", 1000, "operations in each seed")
	focus      = flag.String("focus", "", "draw only seeds that are about `payments`, or about history")
	trace      = flag.Bool("trace", false, "print every commit, call and fault")
	failures   = flag.Int("failures", 1, "how many seeds may fail before the run stops")
)

// enoughForCoverage is how many operations must reach every goal. A replay of one seed need not.
const enoughForCoverage = 100_000

func TestSeeds(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // the heap is small, and nearly all garbage
	total, began, failed := Result{Reached: Coverage{}}, time.Now(), 0
	for seed := *first; seed < *first+*seeds; seed++ {
		config := Config{Seed: seed, Operations: *operations, Focus: Focus(*focus)}
		if *trace {
			config.Trace = os.Stdout
		}
		result := Run(config)
		if result.Violation != nil {
			t.Errorf("seed %d: %v\nreplay it with:\n\tgo test ./internal/sim -run TestSeeds -first %[1]d -seeds 1 -operations %[3]d -focus=%[4]s -trace",
				seed, result.Violation, *operations, *focus)
			if failed++; failed >= *failures {
				return
			}
		}
		total.Operations += result.Operations
		total.Commits += result.Commits
		total.Reached.Add(result.Reached)
		if done := seed - *first + 1; done%500 == 0 || done == *seeds {
			t.Logf("%d seeds, %d operations, %d commits, %d violations, %s", done, total.Operations, total.Commits, failed, time.Since(began).Round(time.Second))
		}
	}
	if *seeds*uint64(*operations) < enoughForCoverage || *focus != "" {
		return
	}
	if missed := total.Reached.Missed(); len(missed) > 0 {
		t.Errorf("never reached: %q", missed)
	}
	var table bytes.Buffer
	for _, goal := range Goals() {
		fmt.Fprintf(&table, "\n%10d  %s", total.Reached[goal], goal)
	}
	t.Log(&table)
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	traceOf := func(seed uint64) ([]byte, Result) {
		var text bytes.Buffer
		result := Run(Config{Seed: seed, Operations: 150, Trace: &text})
		return text.Bytes(), result
	}
	var previous []byte
	for seed := range uint64(8) {
		text, traced := traceOf(seed)
		if again, _ := traceOf(seed); !bytes.Equal(text, again) {
			t.Errorf("seed %d gave two traces", seed)
		}
		if bytes.Equal(text, previous) {
			t.Errorf("seed %d gave the trace of the seed before", seed)
		}
		previous = text
		// A replay adds -trace, which must not change the run.
		if silent := Run(Config{Seed: seed, Operations: 150}); fmt.Sprint(silent) != fmt.Sprint(traced) {
			t.Errorf("seed %d: tracing changed the run from\n%v to\n%v", seed, silent, traced)
		}
	}
}
