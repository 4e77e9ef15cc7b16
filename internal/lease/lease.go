// Package lease lets one node at a time do a piece of background work. It saves effort and guards
// nothing: a frozen holder may overlap the next, so the work must be safe to do twice.
package lease

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
)

// Hold runs work under the named lease, and reports false if another node has it. The lease is
// renewed meanwhile, and passes on at most a term after its holder dies. If it is lost, work's
// context ends.
func Hold(ctx context.Context, s *store.Store, name string, term time.Duration, work func(context.Context) error) (held bool, err error) {
	holder := rand.Text()
	take := func() (bool, error) { return s.TakeLease(ctx, name, holder, core.TimeOf(time.Now()), term) }
	if held, err := take(); !held || err != nil {
		return false, err
	}

	working, stop := context.WithCancel(ctx)
	var renewal sync.WaitGroup
	renewal.Go(func() {
		for Sleep(working, term/3) {
			// After an error, no other node is likely to have been able to write either.
			if held, err := take(); !held && err == nil {
				stop()
			}
		}
	})
	// Deferred, so that work which panics does not leave its lease renewed for ever.
	defer func() {
		stop()
		renewal.Wait()
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = s.DropLease(leaving, name, holder) // or else it runs out
	}()
	return true, work(working)
}

// Sleep waits, and reports false if the context ended first.
func Sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
