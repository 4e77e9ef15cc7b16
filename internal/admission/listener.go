// Package admission bounds what callers can make a server hold, and keeps those who have shown no credentials
// from crowding out those who have.
package admission

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/payment"
)

// Limits bound one listener's connections.
type Limits struct {
	// Strangers and Callers count the connections that have not yet carried valid credentials, and those that have.
	Strangers, Callers int
	// Grace is how long a connection is safe from being closed to make room for another.
	Grace time.Duration
	// Headers pays for large headers.
	Headers *budget.Budget
}

// DefaultLimits are those of a gateway.
var DefaultLimits = Limits{Strangers: 1024, Callers: 4096, Grace: 500 * time.Millisecond, Headers: budget.Headers}

// sendBufferBytes bounds what the kernel keeps for a slow reader, which counts against a container's memory too.
const sendBufferBytes = 128 << 10

var errFull = payment.Errorf(payment.Unavailable, "the gateway has too many requests under way; repeat the request")

// Listen bounds a listener's connections. When it is full, it closes an old connection to make room for a new one,
// so that whoever holds connections open keeps nobody out. Its server must have been given to Watch.
func Listen(inner net.Listener, limits Limits) net.Listener {
	return &listener{Listener: inner, limits: limits, strangers: connections{}, callers: connections{}}
}

type listener struct {
	net.Listener
	limits Limits

	mu                 sync.Mutex
	strangers, callers connections
}

type connections map[*connection]struct{}

// first gives the connection that comes before all others, or nil if there is none.
func (all connections) first(before func(a, b *connection) bool) (found *connection) {
	for c := range all {
		if found == nil || before(c, found) {
			found = c
		}
	}
	return found
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if tcp, ok := accepted.(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBufferBytes) // or else the system's own bound applies
	}
	c := &connection{Conn: accepted, listener: l, headers: l.limits.Headers.Account()}
	// Meanwhile, later connections wait in the kernel's queue.
	for !l.addStranger(c) {
		time.Sleep(5 * time.Millisecond)
	}
	return c, nil
}

func (l *listener) addStranger(c *connection) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A stranger's age counts from its arrival, so that sending requests does not keep its place.
	if len(l.strangers) >= l.limits.Strangers {
		oldest := l.strangers.first(func(a, b *connection) bool { return a.since.Before(b.since) })
		if time.Since(oldest.since) < l.limits.Grace {
			return false
		}
		l.evict(oldest)
	}
	c.since = time.Now()
	l.strangers[c] = struct{}{}
	return true
}

func (l *listener) addCaller(c *connection) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, open := l.strangers[c]; !open {
		return nil
	}
	if len(l.callers) >= l.limits.Callers {
		idlest := l.callers.first(func(a, b *connection) bool {
			if a.inRequest != b.inRequest {
				return b.inRequest
			}
			return a.since.Before(b.since)
		})
		if idlest.inRequest && time.Since(idlest.since) < l.limits.Grace {
			return errFull
		}
		l.evict(idlest) // a caller who is cut off repeats its request
	}
	delete(l.strangers, c)
	l.callers[c] = struct{}{}
	c.since = time.Now()
	c.trusted.Store(true)
	return nil
}

// evict and forget need l.mu.
func (l *listener) evict(c *connection) {
	l.forget(c)
	_ = c.Conn.Close()
}

func (l *listener) forget(c *connection) {
	delete(l.strangers, c)
	delete(l.callers, c)
	c.closed = true
	c.headers.Release()
}

type connectionKey struct{}

// Watch has a server tell its listeners what each connection is doing. It turns HTTP/2 off, under which one
// connection would carry hundreds of requests.
func Watch(server *http.Server) {
	server.Protocols = new(http.Protocols)
	server.Protocols.SetHTTP1(true)
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, unwrap(conn))
	}
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		if c := unwrap(conn); c != nil && (state == http.StateActive || state == http.StateIdle) {
			c.setInRequest(state == http.StateActive)
		}
	}
}

// unwrap gives nil for a connection that did not come from Listen.
func unwrap(conn net.Conn) *connection {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	c, _ := conn.(*connection)
	return c
}

// Trust notes that a request has shown valid credentials, so that strangers can no longer displace its connection.
// Its error is payment.Unavailable.
func Trust(request *http.Request) error {
	c, _ := request.Context().Value(connectionKey{}).(*connection)
	if c == nil || c.trusted.Load() {
		return nil
	}
	return c.listener.addCaller(c)
}
