package admission

import (
	"net"
	"sync/atomic"
	"time"

	"github.com/pixonce/pixonce/internal/budget"
)

const (
	// freeHeaderBytes are paid for by the limit on connections.
	freeHeaderBytes = 2 << 10
	// headerWeight is the memory that one byte of headers can take, when it is parsed as thousands of tiny lines.
	headerWeight = 24
)

type connection struct {
	net.Conn
	listener *listener
	trusted  atomic.Bool
	answered atomic.Bool
	// headerBytes counts what has been read since the last request ended. Once the headers are whole, it is negative.
	headerBytes atomic.Int64

	// The listener's lock guards the rest.
	inRequest, closed bool
	// since is when a stranger arrived, or when a caller last began or ended a request.
	since   time.Time
	headers budget.Account
}

func (c *connection) Read(p []byte) (int, error) {
	before := c.headerBytes.Load()
	if before > freeHeaderBytes && !c.payForHeaders(before) {
		return 0, net.ErrClosed
	}
	n, err := c.Conn.Read(p)
	if before >= 0 {
		c.headerBytes.CompareAndSwap(before, before+int64(n))
	}
	return n, err
}

func (c *connection) Write(p []byte) (int, error) {
	// What comes before the server's first word, other than a request, is TLS's greeting and no header.
	if !c.answered.Swap(true) && c.headerBytes.Load() > 0 {
		c.headerBytes.Store(0)
	}
	return c.Conn.Write(p)
}

// payForHeaders makes room by closing the oldest strangers that hold some, or else this connection.
func (c *connection) payForHeaders(bytes int64) bool {
	l := c.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	cost := (bytes - freeHeaderBytes) * headerWeight
	for !c.closed && c.headers.Take(cost-c.headers.Held()) != nil {
		oldest := c
		for other := range l.strangers {
			if other != c && other.headers.Held() > 0 && (oldest == c || other.since.Before(oldest.since)) {
				oldest = other
			}
		}
		l.evict(oldest)
	}
	return !c.closed
}

func (c *connection) setInRequest(inRequest bool) {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	c.inRequest = inRequest
	if c.trusted.Load() {
		c.since = time.Now()
	}
	if inRequest {
		c.headerBytes.Store(-1)
	} else {
		c.headerBytes.Store(0)
		c.headers.Release()
	}
}

func (c *connection) Close() error {
	c.listener.mu.Lock()
	c.listener.forget(c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *connection) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}
