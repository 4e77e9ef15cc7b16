package sandbox

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/pixonce/pixonce/sandbox/books"
)

const (
	// couriers is how many webhooks can be in flight at once.
	couriers = 16
	// collectEvery is how soon a change that came through no request, such as an expiry, is noticed.
	collectEvery = 20 * time.Millisecond
)

// target is where webhooks go.
type target struct {
	url    string
	header http.Header
}

// SetWebhook replaces Options.Webhook. While it is empty, webhooks are dropped.
func (s *Sandbox) SetWebhook(rawURL string) error {
	if rawURL == "" {
		s.webhooks.aim(target{})
		return nil
	}
	return s.registerWebhook(rawURL, nil)
}

// registerWebhook is for a dialect's registration call. With a nil header, deliveries carry the
// URL's Basic credentials, or else the default ones.
func (s *Sandbox) registerWebhook(rawURL string, header http.Header) error {
	u, err := url.Parse(rawURL)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("the webhook URL must start with http:// or https:// and name a host")
	}
	if header == nil {
		user := cmp.Or(u.User, url.UserPassword(defaultCredential, defaultCredential))
		password, _ := user.Password()
		header = basicAuth(user.Username(), password)
	}
	u.User = nil
	s.webhooks.aim(target{u.String(), header})
	return nil
}

func basicAuth(user, password string) http.Header {
	return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))}}
}

// courier turns the books' notices into webhooks, and delivers each until it gets a 2xx.
type courier struct {
	sandbox *Sandbox
	client  *http.Client
	ctx     context.Context // ends when the sandbox closes
	cancel  context.CancelFunc
	group   sync.WaitGroup
	woken   chan struct{}

	mu          sync.Mutex
	ready       sync.Cond
	target      target
	collected   int // the last notice's ID
	queue       []*delivery
	undelivered int                   // queued, in flight or waiting for a timer
	awaited     map[int]chan struct{} // by record ID; closed after the first attempt
}

func newCourier(s *Sandbox) *courier {
	c := &courier{sandbox: s, woken: make(chan struct{}, 1), awaited: map[int]chan struct{}{}}
	c.ready.L = &c.mu
	c.client = &http.Client{
		Timeout:       deliveryTimeout,
		Transport:     &http.Transport{MaxIdleConnsPerHost: couriers},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c
}

func (c *courier) start() {
	c.ctx, c.cancel = context.WithCancel(context.Background())
	for range couriers {
		c.group.Go(func() {
			for d := c.take(); d != nil; d = c.take() {
				c.attempt(d)
			}
		})
	}
	c.group.Go(func() {
		for c.pause(c.ctx, c.woken) {
			c.collect()
		}
	})
}

func (c *courier) stop() {
	c.mu.Lock()
	c.cancel()
	c.ready.Broadcast()
	c.mu.Unlock()
	c.group.Wait()
	c.client.CloseIdleConnections()
}

// pause waits a moment, or until early is ready, and reports whether to go on.
func (c *courier) pause(ctx context.Context, early <-chan struct{}) bool {
	select {
	case <-early:
	case <-time.After(collectEvery):
	case <-ctx.Done():
	}
	return ctx.Err() == nil && c.ctx.Err() == nil
}

func (c *courier) wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
}

func (c *courier) aim(to target) {
	if c.ctx != nil {
		c.collect() // What happened before the registration is not announced to it.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.target = to
}

// collect queues the new notices, and reports whether any webhook is still to be delivered.
func (c *courier) collect() (busy bool) {
	s := c.sandbox
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, notice := range s.books.Notices(c.collected) {
		c.collected = notice.ID
		d := &delivery{notice: notice.ID, record: notice.Record.ID, key: notice.Record.Key, fault: None}
		if c.target.url != "" {
			d.messages = s.announce(notice)
		}
		if len(d.messages) > 0 && c.awaited[d.record] == nil {
			d.fault = s.faults.draw(deliveries, webhookFaults)
		}
		c.undelivered++
		switch {
		case len(d.messages) == 0 || d.fault == MissingWebhook:
			c.release(d)
			c.finish(d)
		case d.fault == ReorderedWebhook:
			c.queueAfter(s.faults.delay(), d)
		default:
			c.push(d)
		}
	}
	return c.undelivered > 0
}

// push, release and finish need c.mu held.
func (c *courier) push(d *delivery) {
	c.queue = append(c.queue, d)
	c.ready.Signal()
}

func (c *courier) release(d *delivery) {
	if attempted := c.awaited[d.record]; attempted != nil {
		close(attempted)
		delete(c.awaited, d.record)
	}
}

func (c *courier) finish(d *delivery) {
	_ = c.sandbox.books.MarkDelivered(d.notice) // Unmarked, it only goes out again after a restart.
	c.undelivered--
}

func (c *courier) queueAfter(delay time.Duration, d *delivery) {
	c.sandbox.timers.after(delay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.push(d)
	})
}

// take waits for a delivery that is due. It gives nil once the sandbox closes.
func (c *courier) take() *delivery {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.queue) == 0 && c.ctx.Err() == nil {
		c.ready.Wait()
	}
	if c.ctx.Err() != nil {
		return nil
	}
	d := c.queue[0]
	c.queue[0], c.queue, d.to = nil, c.queue[1:], c.target
	return d
}

// overtake settles a record, and waits for the first attempt at its webhook.
func (c *courier) overtake(ctx context.Context, record books.Record, settle func() error) {
	attempted := make(chan struct{})
	c.mu.Lock()
	err := settle()
	if err == nil {
		c.awaited[record.ID] = attempted
	}
	c.mu.Unlock()
	if err != nil {
		return
	}
	c.wake()
	select {
	case <-attempted:
	case <-ctx.Done():
	case <-c.ctx.Done():
	}
}

func (c *courier) flush(ctx context.Context) error {
	for c.collect() {
		if !c.pause(ctx, nil) {
			return cmp.Or(ctx.Err(), c.ctx.Err())
		}
	}
	return nil
}
