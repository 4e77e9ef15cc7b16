package pgtest

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy stands between clients and a server, as a network that a test can break.
type Proxy struct {
	// URL is the database's, through the proxy.
	URL string

	dropCommit, stallNext atomic.Bool
	// Connections made before the latest BlackHole carry nothing more.
	blackHoles atomic.Int64
	stalled    chan struct{}
}

// NewProxy starts a proxy for a database's URL. It ends with the test.
func NewProxy(t testing.TB, database string) *Proxy {
	t.Helper()
	through, err := url.Parse(database)
	require(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require(t, err)
	server := through.Host
	through.Host = listener.Addr().String()
	p := &Proxy{URL: through.String(), stalled: make(chan struct{})}

	ctx, stop := context.WithCancel(context.Background())
	var links sync.WaitGroup
	links.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			links.Go(func() { p.link(ctx, client, server) })
		}
	})
	t.Cleanup(func() {
		stop()
		_ = listener.Close()
		links.Wait()
	})
	return p
}

// DropAfterCommit closes the next connection on which a commit succeeds, before the client hears of it.
func (p *Proxy) DropAfterCommit() { p.dropCommit.Store(true) }

// BlackHole makes the open connections carry nothing, not even their closing. New ones work.
func (p *Proxy) BlackHole() { p.blackHoles.Add(1) }

// StallBeforeSync freezes the next client to send a pipeline, with all but its closing Sync sent.
// The channel is closed then. It works once.
func (p *Proxy) StallBeforeSync() <-chan struct{} {
	p.stallNext.Store(true)
	return p.stalled
}

func (p *Proxy) link(ctx context.Context, client net.Conn, address string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	born, ended := p.blackHoles.Load(), make(chan struct{}, 2)
	var frozen atomic.Bool
	carry := func(to, from net.Conn, filter func([]byte) []byte) {
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if frozen.Load() || p.blackHoles.Load() != born {
				return
			}
			if passed := filter(buffer[:n]); passed == nil || err != nil {
				break
			} else if _, err := to.Write(passed); err != nil {
				break
			}
		}
		ended <- struct{}{}
	}
	go carry(server, client, func(sent []byte) []byte {
		if unsynced, ok := bytes.CutSuffix(sent, []byte("S\x00\x00\x00\x04")); ok && sent[0] == 'B' && p.stallNext.CompareAndSwap(true, false) {
			frozen.Store(true)
			close(p.stalled)
			return unsynced
		}
		return sent
	})
	go carry(client, server, func(answer []byte) []byte {
		if bytes.Contains(answer, []byte("C\x00\x00\x00\x0bCOMMIT\x00")) && p.dropCommit.CompareAndSwap(true, false) {
			return nil
		}
		return answer
	})
	select {
	case <-ended:
	case <-ctx.Done():
	}
}
