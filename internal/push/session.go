package push

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

const (
	// pageSize is how many events are read ahead.
	pageSize = 256
	// ticks is how often in a second a session looks at what is due, and saves what has failed.
	ticks = 5
	// idleTicks with nothing to do end a session, and so free its lease.
	idleTicks = 3 * ticks
	// lastSave bounds the save at a session's end. Without it, events are only sent again.
	lastSave = 2 * time.Second
)

// delivery is one attempt at one event.
type delivery struct {
	seq   int64
	event payment.Event
	// failure is the event's row, if it has one.
	failure *store.PushFailure
	canary  bool
	gate    *gate
	cause   string
}

// session is one spell of delivery to one subscriber, under its lease. One goroutine owns it.
type session struct {
	*Pusher
	*health
	endpoint *endpoint
	results  chan *delivery

	// read is the last event taken from the feed, and drained is set while none is known to follow it.
	read    int64
	drained bool
	// fresh events have never been tried, resent ones were asked for by an admin, and due ones are retries.
	fresh, resent, due []*delivery
	// unsettled holds the fresh events in flight, which the cursor must not pass.
	unsettled map[int64]bool
	// taken holds the failures that are queued, in flight, or not yet saved.
	taken map[int64]bool

	progress store.PushProgress
	saved    int64
}

// deliver runs a session until it has had nothing to do for a while.
func (p *Pusher) deliver(ctx context.Context, e *endpoint, state *health) error {
	at, err := p.store.Subscription(ctx, e.Name)
	if err != nil {
		return err
	}
	s := &session{Pusher: p, health: state, endpoint: e, results: make(chan *delivery, e.Concurrency+firstWindow),
		read: at.Through, saved: at.Through, progress: store.PushProgress{Epoch: at.Epoch}, unsettled: map[int64]bool{}, taken: map[int64]bool{}}
	sending, stop := context.WithCancel(ctx)
	err = s.run(sending)
	stop()

	// A request that was cut short says nothing of the subscriber, and stays ahead of the cursor.
	for s.inFlight() > 0 {
		if d := <-s.results; d.cause == "" {
			s.finish(d)
		} else {
			d.gate.inFlight--
		}
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSave)
	defer cancel()
	if err = cmp.Or(err, s.save(leaving)); errors.Is(err, store.ErrRewound) || ctx.Err() != nil {
		return nil // the next session starts from what the database says
	}
	return err
}

func (s *session) inFlight() int { return s.first.inFlight + s.retry.inFlight }

func (s *session) run(ctx context.Context) error {
	period := s.pace.firstRetry() / ticks
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	news := s.engine.NextEvents()
	err := s.loadFailures(ctx)
	for tick, idle := 0, 0; err == nil && idle < idleTicks; {
		if err := s.start(ctx); err != nil {
			return err
		}
		select {
		case d := <-s.results:
			if idle = 0; ctx.Err() != nil {
				s.results <- d
				return nil
			}
			s.finish(d)
		case <-news:
			news, s.drained = s.engine.NextEvents(), false
		case <-ticker.C:
			if tick++; s.inFlight()+len(s.fresh)+len(s.resent)+len(s.due) == 0 && s.drained {
				idle++
			}
			if tick%ticks == 0 || len(s.progress.Failed)+len(s.progress.Accepted) > 0 {
				err = s.save(ctx)
			}
			err = cmp.Or(err, s.loadFailures(ctx))
			ticker.Reset(period) // or a slow database would leave no time between ticks for sending
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

// start sends all that the gates allow.
func (s *session) start(ctx context.Context) (err error) {
	now := time.Now()
	for len(s.due) > 0 && s.retry.open(now) {
		s.send(ctx, pop(&s.due), &s.retry)
	}
	for s.first.open(now) {
		if len(s.fresh) == 0 && !s.drained {
			if err := s.loadFresh(ctx); err != nil {
				return err
			}
		}
		var next *delivery
		switch {
		case len(s.resent)+len(s.fresh) == 0:
			return nil
		case s.wantsCanary():
			if next, err = s.loadCanary(ctx); err != nil {
				return err
			}
		case len(s.resent) > 0:
			next = pop(&s.resent)
		default:
			next = pop(&s.fresh)
			s.unsettled[next.seq] = true
		}
		s.send(ctx, next, &s.first)
	}
	return nil
}

func pop(queue *[]*delivery) *delivery {
	first := (*queue)[0]
	*queue = (*queue)[1:]
	return first
}

func (s *session) send(ctx context.Context, d *delivery, through *gate) {
	d.gate = through
	through.started()
	go func() {
		d.cause = s.endpoint.send(ctx, &d.event)
		s.results <- d
	}()
}

func (s *session) finish(d *delivery) {
	now, wasDown := time.Now(), s.first.down()
	d.gate.finished(d.cause == "", now)
	if d.cause == "" {
		s.accepted(d)
	}
	if down := s.first.down(); down && !wasDown {
		s.log.Warn("a subscriber is not accepting events; it is probed until it does", "subscriber", s.endpoint.Name, "cause", d.cause)
	} else if wasDown && !down {
		s.log.Info("a subscriber accepts events again", "subscriber", s.endpoint.Name)
	}

	if d.canary {
		return
	}
	if d.failure == nil {
		delete(s.unsettled, d.seq)
	}
	if d.cause != "" {
		s.progress.Failed = append(s.progress.Failed, s.failed(d, core.TimeOf(now)))
	} else if d.failure != nil {
		s.progress.Accepted = append(s.progress.Accepted, d.seq)
	}
}

// failed plans the next attempt. Jitter takes up to a quarter off, so that retries spread out.
func (s *session) failed(d *delivery, now core.Time) store.PushFailure {
	f := store.PushFailure{EventSeq: d.seq, EventID: d.event.ID, Attempts: 1, FirstAt: now, Cause: d.cause}
	if d.failure != nil && d.failure.Attempts > 0 {
		f.Attempts, f.FirstAt = d.failure.Attempts+1, d.failure.FirstAt
	}
	if now.Sub(f.FirstAt) >= s.pace.retryFor() {
		s.log.Error("an event was never accepted, and is now sent only on request", "subscriber", s.endpoint.Name, "event", f.EventID, "cause", f.Cause)
		f.DueAt = store.GivenUp
		return f
	}
	wait := min(s.pace.firstRetry()<<min(f.Attempts-1, 16), s.pace.longestRetry())
	f.DueAt = now.Add(wait - rand.N(wait/4))
	return f
}

// save writes the cursor and the failures together, so that no event is passed without a trace.
func (s *session) save(ctx context.Context) error {
	p := &s.progress
	if p.Through = s.read; len(s.fresh) > 0 {
		p.Through = s.fresh[0].seq - 1
	}
	for seq := range s.unsettled {
		p.Through = min(p.Through, seq-1)
	}
	if p.Through == s.saved && len(p.Failed)+len(p.Accepted) == 0 {
		return nil
	}
	if err := s.store.SavePushProgress(ctx, s.endpoint.Name, *p); err != nil {
		return err
	}
	for _, f := range p.Failed {
		delete(s.taken, f.EventSeq)
	}
	for _, seq := range p.Accepted {
		delete(s.taken, seq)
	}
	s.saved, p.Failed, p.Accepted = p.Through, nil, nil
	return nil
}
