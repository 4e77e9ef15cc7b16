package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// These suites measure the real binary from outside, through Linux's /proc.

// serve stops the gateway in this process, and runs the binary on its database in its place.
func (l *lab) serve(ctx context.Context, g *gateways, provider *stub) (pid int, stop func() error, err error) {
	binary, config := filepath.Join(l.folder, "pixonce"), filepath.Join(l.folder, "pixonce.toml")
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "./cmd/pixonce") //nolint:gosec // the path is our own
	build.Dir, build.Stderr = "..", os.Stderr
	settings := fmt.Sprintf("listen = '127.0.0.1:0'\ndatabase = %q\n[[provider]]\nname = 'main'\nkind = 'lbpay'\nurl = %q\nclient_id = 'id'\nclient_secret = 'secret'\n"+
		"concurrency = %d\n",
		g.config.Database, provider.URL, senders)
	if err := errors.Join(build.Run(), g.stop(), os.WriteFile(config, []byte(settings), 0o600)); err != nil {
		return 0, nil, err
	}
	server := exec.CommandContext(ctx, binary, "serve", "--config", config) //nolint:gosec // the path is our own
	if err := server.Start(); err != nil {
		return 0, nil, err
	}
	return server.Process.Pid, func() error { return errors.Join(server.Process.Signal(os.Interrupt), server.Wait()) }, nil
}

func idle(ctx context.Context, l *lab) (results, error) {
	const span = 20 * time.Second
	r := results{}
	for _, s := range []setup{sqlite, postgres} {
		share, err := l.try(ctx, s.entrant(), func(t *trial) (float64, error) {
			pid, stop, err := l.serve(ctx, t.contender.(*gateways), t.provider)
			if err != nil {
				return 0, err
			}
			time.Sleep(3 * time.Second)
			before := processorTime(pid)
			time.Sleep(span)
			return 100 * float64(processorTime(pid)-before) / float64(span), stop()
		})
		if r.set("idle, percent of a core", s.name(), share); err != nil {
			return r, err
		}
	}
	return r, nil
}

// backlog queues withdrawals while the provider is down, and times the binary as it drains them.
func backlog(ctx context.Context, l *lab) (results, error) {
	r := results{}
	for _, s := range []setup{sqlite, postgres} {
		_, err := l.try(ctx, s.entrant(), func(t *trial) (float64, error) {
			g := t.contender.(*gateways)
			g.config.Providers[0].PollInterval = 0 // the default, so that the sends that failed fall due again
			if err := g.restart(ctx); err != nil {
				return 0, err
			}
			t.provider.down.Store(true)
			items := t.planWithdrawals(l.queued)
			if err := spread(ctx, 1024, len(items), func(ctx context.Context, i int) error { return t.withdraw(ctx, items[i]) }); err != nil {
				return 0, err
			}
			pid, stop, err := l.serve(ctx, g, t.provider)
			if err != nil {
				return 0, err
			}
			t.provider.down.Store(false)
			for t.provider.payments() == 0 && ctx.Err() == nil {
				time.Sleep(time.Millisecond)
			}
			began := time.Now()
			err = t.drain(ctx)
			r.set("backlog drained a second", s.name(), float64(l.queued)/time.Since(began).Seconds())
			r.set("backlog peak memory, MB", s.name(), peakMegabytes(pid))
			return 0, errors.Join(err, stop())
		})
		if err != nil {
			return r, err
		}
	}
	return r, nil
}

func processorTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		text, _ := os.ReadFile(thread)
		running, _, _ := strings.Cut(string(text), " ")
		nanoseconds, _ := strconv.ParseInt(running, 10, 64)
		total += time.Duration(nanoseconds)
	}
	return total
}

func peakMegabytes(pid int) (megabytes float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status); peak != nil {
		kilobytes, _ := strconv.ParseFloat(string(peak[1]), 64)
		megabytes = kilobytes * 1024 / 1e6
	}
	return megabytes
}
