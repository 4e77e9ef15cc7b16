// Package drill shows the guarantee on real processes: it runs the gateway on a scratch database
// against a hostile sandbox, kills it at random, rewinds its database once, and then audits it by the
// sandbox's own books.
package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/pixonce/pixonce/internal/lease"
	"github.com/pixonce/pixonce/sandbox"
)

// Limits on a drill's duration. Its books stay in memory.
const (
	DefaultDuration = 18 * time.Second
	MinDuration     = time.Second
	MaxDuration     = time.Hour
)

const (
	// pace is the time between two new operations.
	pace = 20 * time.Millisecond
	// patience is how long all that was asked for may take to end once the faults stop.
	patience = 2 * time.Minute
	// retryPause spaces out tries at a gateway that is down.
	retryPause = 50 * time.Millisecond
	// longestLoss limits the stretch of trade that the rewind wipes out.
	longestLoss = 3 * time.Second
)

// Options configure a drill.
type Options struct {
	// Binary is the path of pixonce.
	Binary string
	// Postgres is the URL of a server on which to make a scratch schema. Without one the drill uses SQLite.
	Postgres string
	// Duration is how long the faults last.
	Duration time.Duration
	// Seed draws the faults, the kills and the amounts. Timing still differs between two runs.
	Seed uint64
	// Progress, if set, is told now and then what share of the duration has passed.
	Progress func(share float64)
}

// rates are the sandbox's faults: about one write in three meets one, as do two webhooks in five.
var rates = map[sandbox.Fault]float64{
	sandbox.LostRequest: 0.03, sandbox.LostReply: 0.04, sandbox.ErrorBefore: 0.02, sandbox.ErrorAfter: 0.03,
	sandbox.Garbage: 0.02, sandbox.Slow: 0.01, sandbox.ExpiredToken: 0.01, sandbox.RateLimited: 0.002,
	sandbox.LateRequest: 0.03, sandbox.LaggingLookup: 0.03, sandbox.Failed: 0.02, sandbox.NoBalance: 0.01,
	sandbox.Pending: 0.04, sandbox.LateFailure: 0.02, sandbox.Stuck: 0.01, sandbox.EarlyWebhook: 0.02,
	sandbox.DuplicateWebhook: 0.2, sandbox.ReorderedWebhook: 0.1, sandbox.MissingWebhook: 0.1,
}

// Run runs a drill, and leaves no process, file or schema behind. An error means that it could not
// finish; what the gateway did wrong is in the report.
func Run(ctx context.Context, options Options) (report Report, err error) {
	scratch, err := newScratch(ctx, options.Postgres)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, scratch.remove()) }()

	var banks [2]*bank
	for i := range banks {
		if banks[i], err = startBank(ctx, options.Seed); err != nil {
			return report, err
		}
		defer banks[i].close()
	}
	gateway, err := startCluster(ctx, options.Binary, scratch, banks[0])
	if err != nil {
		return report, err
	}
	defer gateway.stop()
	careless, err := newNaive(banks[1])
	if err != nil {
		return report, err
	}

	d := &drill{
		Options: options, bank: banks[0], gateway: gateway, naive: careless, consumer: newConsumer(),
		backend: newCrew(ctx), naiveCallers: newCrew(ctx),
		kills: rand.New(rand.NewPCG(options.Seed, 1)), amounts: rand.New(rand.NewPCG(options.Seed, 2)),
	}
	defer d.backend.stop()
	defer d.naiveCallers.stop()
	if err := d.strike(ctx); err != nil {
		return report, err
	}
	return d.audit(ctx, scratch)
}

// drill is one run.
type drill struct {
	Options
	bank     *bank
	gateway  *cluster
	naive    *naive
	consumer *consumer

	backend, naiveCallers *crew
	kills, amounts        *rand.Rand

	orders []*order
	// traded is how much of the duration has passed.
	traded time.Duration
	rewind Rewind
}

// strike trades under faults and kills: before the snapshot, between it and the rewind, and in recovery. It
// then stops the faults, resumes, and waits for the operations to end.
func (d *drill) strike(ctx context.Context) error {
	span := min(d.Duration/6, longestLoss)
	if err := d.trade(ctx, d.Duration-2*span); err != nil {
		return err
	}
	affected, err := d.loseHistory(ctx, span)
	if err != nil {
		return err
	}
	caughtUp := d.catchUp(affected)
	if err := d.trade(ctx, span); err != nil {
		return err
	}

	d.bank.Heal()
	d.naive.bank.Heal()
	working, giveUp := context.WithTimeout(ctx, patience)
	defer giveUp()
	context.AfterFunc(working, d.backend.cancel)
	context.AfterFunc(working, d.naiveCallers.cancel)
	caughtUp.Wait()
	d.resume(working)
	d.backend.Wait()
	d.naiveCallers.Wait()
	return ctx.Err()
}

// trade makes operations, and kills nodes, for a span. Every node is up when it returns.
func (d *drill) trade(ctx context.Context, span time.Duration) error {
	trading, stop := context.WithTimeout(ctx, span)
	defer stop()
	harassed := make(chan error, 1)
	go func() {
		harassed <- d.gateway.harass(ctx, trading.Done(), d.kills)
		stop()
	}()
	for began := time.Now(); trading.Err() == nil; lease.Sleep(trading, pace) {
		o := newOrder(len(d.orders), d.amounts)
		d.orders = append(d.orders, o)
		d.carry(o)
		if o.withdraws() {
			d.naiveCallers.start(func(ctx context.Context) { d.naive.pay(ctx, o) })
		}
		if d.Progress != nil {
			d.Progress(min((d.traded+time.Since(began)).Seconds()/d.Duration.Seconds(), 1))
		}
	}
	d.traded += span
	return cmp.Or(<-harassed, ctx.Err())
}

// crew is goroutines that can be stopped together.
type crew struct {
	sync.WaitGroup
	parent, ctx context.Context
	cancel      context.CancelFunc
}

func newCrew(parent context.Context) *crew {
	c := &crew{parent: parent}
	c.ctx, c.cancel = context.WithCancel(parent)
	return c
}

func (c *crew) start(work func(context.Context)) {
	ctx := c.ctx
	c.Go(func() { work(ctx) })
}

// stop ends the work that is under way. More can be started afterwards.
func (c *crew) stop() {
	c.cancel()
	c.Wait()
	c.ctx, c.cancel = context.WithCancel(c.parent)
}

// bank is a sandbox on loopback.
type bank struct {
	*sandbox.Sandbox
	url    string
	server *http.Server
}

func startBank(ctx context.Context, seed uint64) (*bank, error) {
	provider, err := sandbox.New(sandbox.Options{Dialect: "lbpay"})
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the sandbox: %w", err), provider.Close())
	}
	b := &bank{provider, "http://" + listener.Addr().String(), &http.Server{Handler: provider, ReadHeaderTimeout: patience}}
	go func() { _ = b.server.Serve(listener) }() // It ends at close.
	if err := provider.SetFaults(sandbox.Plan{Seed: seed, Rates: rates, Delay: 3 * callTimeout / 2}); err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *bank) close() {
	_ = b.server.Close()
	_ = b.Close() // Its books are in memory.
}
