// Marketplace shows how a business that keeps its own balances uses pixonce. Buyers pay by Pix,
// and sellers withdraw. Kill it at any moment: no money is lost, or counted twice.
//
// Read books.go for what is committed when, and calls.go for what is done with each answer.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

var errUsage = errors.New(`usage: marketplace COMMAND

  run [ADDR]                     apply events, and repeat unanswered calls; with ADDR, take pushed events too
  sell REF SELLER REAIS          charge a buyer; the seller is credited when the Pix arrives
  payout REF SELLER REAIS KEY    send a seller's money to a Pix key
  refund REF SALE REAIS          send a buyer's money back; SALE is the sale's REF
  cancel REF                     stop an order, if it is not too late
  balances                       print each seller's balance
  replay [TIME]                  after the gateway is restored from a backup begun at TIME (RFC 3339)

REF is your own name for an order. The same command again is the same order.
Settings: PIXONCE_URL, PIXONCE_API_KEY, PIXONCE_EVENT_SECRET (with ADDR), MARKETPLACE_DB (marketplace.db)`)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := start(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func start(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	gateway, err := client.New(cmp.Or(os.Getenv("PIXONCE_URL"), "http://127.0.0.1:8080"), os.Getenv("PIXONCE_API_KEY"), client.Options{})
	if err != nil {
		return fmt.Errorf("check PIXONCE_URL and PIXONCE_API_KEY: %w", err)
	}
	db, err := openBooks(ctx, cmp.Or(os.Getenv("MARKETPLACE_DB"), "marketplace.db"))
	if err != nil {
		return err
	}
	defer db.Close()
	return market{db, gateway}.command(ctx, args[0], args[1:])
}

func (m market) command(ctx context.Context, name string, args []string) error {
	switch {
	case name == "run" && len(args) <= 1:
		return m.run(ctx, cmp.Or(args...))
	case name == "sell" && len(args) == 3:
		return m.place(ctx, args[0], args[2], terms{kind: payment.Deposit, seller: args[1]})
	case name == "payout" && len(args) == 4:
		return m.place(ctx, args[0], args[2], terms{kind: payment.Withdrawal, seller: args[1], target: args[3]})
	case name == "refund" && len(args) == 3:
		sale, err := find(ctx, m.db, args[1])
		if err != nil || sale.kind != payment.Deposit || sale.status != payment.Succeeded {
			return cmp.Or(err, fmt.Errorf("%q is not a sale that has been paid", args[1]))
		}
		return m.place(ctx, args[0], args[2], terms{kind: payment.Refund, seller: sale.seller, target: string(sale.endToEndID)})
	case name == "cancel" && len(args) == 1:
		o, err := find(ctx, m.db, args[0])
		if err != nil {
			return err
		}
		return show(m.cancel(ctx, o))
	case name == "balances" && len(args) == 0:
		return m.printBalances(ctx)
	case name == "replay" && len(args) <= 1:
		return m.replayFrom(ctx, cmp.Or(cmp.Or(args...), "2000-01-01T00:00:00Z"))
	default:
		return errUsage
	}
}

// place saves an order first, and only then calls the gateway.
func (m market) place(ctx context.Context, ref, reais string, t terms) (err error) {
	if t.amount, err = pix.ParseReais(reais); err != nil {
		return err
	}
	o, err := save(ctx, m.db, ref, t)
	if err != nil {
		return err
	}
	return show(m.submit(ctx, o))
}

func show(op payment.Operation, err error) error {
	if err == nil {
		fmt.Println(op.ExternalID, op.Status, op.BRCode)
	}
	return err
}

func (m market) replayFrom(ctx context.Context, backup string) error {
	since, err := time.Parse(time.RFC3339, backup)
	if err != nil {
		return err
	}
	answered, err := m.replay(ctx, since.Add(-time.Hour)) // our clock is not the gateway's
	if err != nil {
		return fmt.Errorf("%w\ndo not resume the gateway yet: replay again, until each order is answered or a person has dealt with it", err)
	}
	fmt.Printf("Replayed %d orders. The gateway can be resumed.\n", answered)
	return nil
}

// run works in the background until ctx ends. Either source of events would do alone.
func (m market) run(ctx context.Context, address string) error {
	consumer := &client.Consumer{DB: m.db, Name: "balances", Ended: settle, Apply: addEffects}
	group, working := errgroup.WithContext(ctx)
	if address != "" {
		handler, err := consumer.Handler(os.Getenv("PIXONCE_EVENT_SECRET"))
		if err != nil {
			return fmt.Errorf("check PIXONCE_EVENT_SECRET: %w", err)
		}
		server := &http.Server{Addr: address, Handler: handler, ReadTimeout: 10 * time.Second}
		context.AfterFunc(working, func() { server.Close() })
		group.Go(server.ListenAndServe)
	}
	group.Go(func() error { return consumer.Follow(working, m.gateway) })
	group.Go(func() error {
		for {
			if err := m.resume(working); err != nil {
				slog.Warn("some orders are still unanswered", "error", err)
			}
			select {
			case <-time.After(time.Second):
			case <-working.Done():
				return nil
			}
		}
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (m market) printBalances(ctx context.Context) error {
	rows, err := m.db.QueryContext(ctx, `SELECT name, available, held FROM sellers ORDER BY name`)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var seller payment.Wallet
		if err := rows.Scan(&seller.ID, &seller.Available, &seller.Held); err != nil {
			return err
		}
		fmt.Printf("%s: %s available, %s held\n", seller.ID, seller.Available, seller.Held)
	}
	return rows.Err()
}
