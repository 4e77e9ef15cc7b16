// Command bench measures pixonce beside the ways in which teams do the same work without it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/pixonce/pixonce/internal/pgtest"
)

// results holds figures by measurement, and then by contender.
type results map[string]map[string]float64

// lab is what every measurement shares.
type lab struct {
	postgres *pgtest.Server
	folder   string
	// relay, if set, is an address that stands between the contenders and PostgreSQL.
	relay string
	// discards remove the databases in use.
	discards []func() error
	// rounds is how many times each contender runs, for about span each time.
	rounds  int
	span    time.Duration
	quick   bool
	stored  int
	queued  int
	filter  string
	work    string
	profile string
}

var suites = map[string]func(context.Context, *lab) (results, error){
	"package": throughPackage,
	"charges": charges,
	"http":    overHTTP,
	"latency": latency,
	"slow":    slowProvider,
	"nodes":   threeNodes,
	"idle":    idle,
	"backlog": backlog,
	"large":   large,
	"hop":     hop,
}

func main() {
	l := &lab{}
	flag.BoolVar(&l.quick, "quick", false, "make short runs, about a minute in all")
	flag.IntVar(&l.rounds, "rounds", 3, "runs of each contender; the median is reported")
	flag.DurationVar(&l.span, "span", 4*time.Second, "about how long each run lasts")
	flag.IntVar(&l.stored, "stored", 10_000_000, "operations stored, for the suite large")
	flag.IntVar(&l.queued, "queued", 1_000_000, "withdrawals waiting, for the suite backlog")
	flag.StringVar(&l.filter, "only", "", "run only contenders whose name has this text")
	names := flag.String("suites", "package", "what to measure, from: "+strings.Join(slices.Sorted(maps.Keys(suites)), ","))
	flag.StringVar(&l.work, "work", "", "run only withdrawals, or only credits")
	asJSON := flag.Bool("json", false, "print JSON")
	flag.StringVar(&l.profile, "cpuprofile", "", "write a CPU profile of the last timed run to this file")
	chart := flag.String("chart", "", "draw the suite package as an SVG in this file")
	flag.Parse()
	if l.quick {
		l.span = 700 * time.Millisecond
	}

	all, err := l.run(strings.Split(*names, ","))
	if err == nil && *chart != "" {
		err = os.WriteFile(*chart, all.chart(), 0o600)
	}
	if err == nil && *asJSON {
		err = json.NewEncoder(os.Stdout).Encode(all)
	} else {
		all.print()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (l *lab) run(names []string) (all results, err error) {
	for _, name := range names {
		if suites[name] == nil {
			return nil, fmt.Errorf("there is no suite named %q", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if l.folder, err = os.MkdirTemp("", "pixonce-bench"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(l.folder)
	// Every contender gets the same server, sized as a production one would be. fsync stays on.
	if l.postgres, err = pgtest.Start("shared_buffers = 2GB", "min_wal_size = 8GB", "max_wal_size = 8GB", "max_connections = 200"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, l.postgres.Close()) }()

	all = results{}
	for _, name := range names {
		found, err := suites[name](ctx, l)
		maps.Copy(all, found)
		if err != nil {
			return all, fmt.Errorf("%s: %w", name, err)
		}
	}
	return all, nil
}

func (l *lab) wants(contender string) bool { return strings.Contains(contender, l.filter) }

func (r results) set(measurement, contender string, value float64) {
	if r[measurement] == nil {
		r[measurement] = map[string]float64{}
	}
	r[measurement][contender] = value
}

func (r results) print() {
	for _, measurement := range slices.Sorted(maps.Keys(r)) {
		fmt.Println(measurement)
		for _, contender := range slices.Sorted(maps.Keys(r[measurement])) {
			fmt.Printf("  %-28s %12.2f\n", contender, r[measurement][contender])
		}
	}
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
