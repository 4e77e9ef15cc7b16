package sandbox

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/pixonce/pixonce/sandbox/audit"
)

const (
	deliveryTimeout = 10 * time.Second
	// The wait before a webhook is tried again doubles from firstRetry up to lastRetry.
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// delivery is the webhooks of one notice. They go out one after another.
type delivery struct {
	notice, record int
	key            string
	messages       []message
	fault          Fault
	to             target
	// accepted counts the messages that have had a 2xx. A duplicate goes round them twice.
	accepted int
	wait     time.Duration
}

func (c *courier) attempt(d *delivery) {
	duplicate := d.accepted >= len(d.messages)
	entry := audit.Request{At: time.Now().UTC(), Call: "webhook", Key: d.key}
	if duplicate {
		entry.Fault = string(DuplicateWebhook)
	}
	entry.Status = c.post(d.to, d.messages[d.accepted%len(d.messages)])
	c.sandbox.audit.Webhook(entry, duplicate)
	c.next(d, entry.Status/100 == 2)
	if entry.Status/100 != 2 {
		c.pause(c.ctx, nil) // A receiver in trouble is not hit with the whole backlog at once.
	}
}

func (c *courier) next(d *delivery, accepted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.release(d)
	due := len(d.messages)
	if d.fault == DuplicateWebhook {
		due *= 2
	}
	if accepted {
		d.accepted++
	}
	switch {
	case d.accepted == due || d.to.url == "":
		c.finish(d)
	case accepted:
		c.push(d)
	default:
		d.wait = min(max(2*d.wait, firstRetry), lastRetry)
		c.queueAfter(d.wait, d)
	}
}

// post gives the status of the answer, or zero if none came.
func (c *courier) post(to target, m message) int {
	request, err := http.NewRequestWithContext(c.ctx, http.MethodPost, to.url+m.suffix, bytes.NewReader(m.body))
	if err != nil {
		return 0
	}
	request.Header.Set("Content-Type", "application/json")
	maps.Copy(request.Header, to.header)
	maps.Copy(request.Header, m.header)
	response, err := c.client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxBody) // Drained, the connection can be used again.
	return response.StatusCode
}
