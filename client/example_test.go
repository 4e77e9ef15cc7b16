package client_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
)

// startSandbox stands in for `pixonce serve --sandbox`.
func startSandbox() (url, key string, stop func()) {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "pixonce-example-"))
	gateway := must(pixonce.Open(ctx, pixonce.Config{Database: filepath.Join(dir, "pixonce.db"), Sandbox: true, Logger: slog.New(slog.DiscardHandler)}))
	server := httptest.NewServer(gateway.Handler())
	return server.URL, must(gateway.CreateKey(ctx, "example", pixonce.RoleWrite)), func() {
		server.Close()
		gateway.Close()
		os.RemoveAll(dir)
	}
}

func Example() {
	url, key, stop := startSandbox()
	defer stop()
	ctx := context.Background()
	gateway, err := client.New(url, key, client.Options{})
	if err != nil {
		log.Fatal(err)
	}

	// The id is a random UUID, committed to your database with the hold before the first call.
	request := payment.WithdrawalRequest{ExternalID: "0b9c3a56-6f0e-4c55-9a53-3f1d7a1c2e48", Amount: 150_00, PixKey: "ana@example.com"}
	for range 2 {
		switch receipt, err := gateway.Withdraw(ctx, request); {
		case errors.Is(err, client.ErrUnknown):
			fmt.Println("keep the hold, and repeat later")
		case err != nil:
			fmt.Println("refused:", payment.CodeOf(err))
		default:
			fmt.Println("stored; a replay:", receipt.Replayed)
		}
	}

	op, err := gateway.Operation(ctx, request.ExternalID, time.Minute)
	fmt.Println(op.Status, op.Amount, err)
	// Output:
	// stored; a replay: false
	// stored; a replay: true
	// SUCCEEDED R$ 150,00 <nil>
}

// To give up on a request whose outcome is unknown, cancel its id. If the request arrives after
// all, it cannot pay.
func ExampleClient_Cancel() {
	url, key, stop := startSandbox()
	defer stop()
	ctx, gateway := context.Background(), must(client.New(url, key, client.Options{}))

	if op, err := gateway.Cancel(ctx, "payout-77"); err == nil {
		fmt.Println(op.Status, "so release the hold")
	}
	late, err := gateway.Withdraw(ctx, payment.WithdrawalRequest{ExternalID: "payout-77", Amount: 150_00, PixKey: "ana@example.com"})
	fmt.Println(late.Status, err)
	// Output:
	// CANCELLED so release the hold
	// CANCELLED <nil>
}

func ExampleConsumer() {
	url, key, stop := startSandbox()
	defer stop()
	ctx, gateway := context.Background(), must(client.New(url, key, client.Options{}))
	must(gateway.Transfer(ctx, payment.TransferRequest{ExternalID: "bonus-17", From: payment.Business, To: "ana", Amount: 5_00}))

	db := must(sql.Open("sqlite", ":memory:"))
	defer db.Close()
	db.SetMaxOpenConns(1) // each connection to :memory: is a database of its own
	must(db.Exec(client.Schema + `CREATE TABLE balances (wallet TEXT PRIMARY KEY, amount INTEGER);`))

	// A backend that holds money for its payouts also sets Ended, as examples/marketplace does.
	consumer := &client.Consumer{DB: db, Name: "balances", Apply: func(ctx context.Context, tx *sql.Tx, event payment.Event) error {
		for _, effect := range event.Effects {
			fmt.Println("adding", int64(effect.Amount), "to", effect.Wallet)
			_, err := tx.ExecContext(ctx, `INSERT INTO balances VALUES ($1, $2)
				ON CONFLICT (wallet) DO UPDATE SET amount = amount + excluded.amount`, effect.Wallet, effect.Amount)
			if err != nil {
				return err
			}
		}
		return nil
	}}
	// A server would run consumer.Follow, or serve consumer.Handler.
	fmt.Println(consumer.CatchUp(ctx, gateway))

	must(db.Exec(`DELETE FROM pixonce_cursors`)) // even read again from the start, it is applied once
	fmt.Println(consumer.CatchUp(ctx, gateway))
	// Output:
	// adding -500 to @business
	// adding 500 to ana
	// <nil>
	// <nil>
}
