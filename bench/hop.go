package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"
)

// hop measures pixonce and the recipe with PostgreSQL's replies held back, as a network would.
func hop(ctx context.Context, l *lab) (results, error) {
	defer func() { l.relay = "" }()
	r := results{}
	for _, roundTrip := range []time.Duration{time.Millisecond, 5 * time.Millisecond} {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return r, err
		}
		defer listener.Close()
		go relay(ctx, listener, l.postgres.Addr(), roundTrip)
		l.relay = listener.Addr().String()
		for name, work := range map[string]workload{"withdrawals": withdrawals, "credits": credits} {
			title := fmt.Sprintf("%s, %s away", name, roundTrip)
			if r[title], err = l.race(ctx, title, work, postgres.entrant(), handWritten(16, false), handWritten(64, false)); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

func relay(ctx context.Context, listener net.Listener, target string, delay time.Duration) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer near.Close()
			far, err := new(net.Dialer).DialContext(ctx, "tcp", target)
			if err != nil {
				return
			}
			go func() {
				defer far.Close()
				_, _ = io.Copy(far, near)
			}()
			copyLate(near, far, delay)
		}()
	}
}

// copyLate delays each piece from its own arrival, so a long reply is late once and not once a piece.
func copyLate(to io.Writer, from io.Reader, delay time.Duration) {
	type piece struct {
		bytes []byte
		due   time.Time
	}
	pieces := make(chan piece, 1024)
	go func() {
		defer close(pieces)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if pieces <- (piece{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}); err != nil {
				return
			}
		}
	}()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.bytes) // a broken connection ends the reading side too
	}
}
