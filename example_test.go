package pixonce_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	folder := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(folder)
	gateway := must(pixonce.Open(ctx, pixonce.Config{Database: filepath.Join(folder, "pixonce.db"), Sandbox: true}))
	defer gateway.Close()

	// Draw a random UUID for each payment, and save it before you call.
	request := payment.WithdrawalRequest{ExternalID: "0b9e5a1c-7d34-4f62-9a58-3c1e8f2d6b47", Amount: 15000, PixKey: "seller@example.com"}
	first := must(gateway.Withdraw(ctx, request))
	retry := must(gateway.Withdraw(ctx, request))
	fmt.Println("replayed:", first.Replayed, retry.Replayed)

	withdrawal := must(gateway.Operation(ctx, request.ExternalID, time.Minute))
	fmt.Println(withdrawal.Status, withdrawal.Amount)

	request.Amount = 20000
	_, err := gateway.Withdraw(ctx, request)
	fmt.Println(payment.CodeOf(err))
	// Output:
	// replayed: false true
	// SUCCEEDED R$ 150,00
	// external_id_reused
}

func ExampleGateway_Handler() {
	ctx := context.Background()
	folder := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(folder)
	gateway := must(pixonce.Open(ctx, pixonce.Config{Database: filepath.Join(folder, "pixonce.db"), Sandbox: true}))
	defer gateway.Close()

	mux := http.NewServeMux()
	mux.Handle("/pix/", http.StripPrefix("/pix", gateway.Handler()))
	server := httptest.NewServer(mux)
	defer server.Close()

	// Show the buyer deposit.BRCode. Here the sandbox plays the buyer.
	deposit := must(gateway.Deposit(ctx, payment.DepositRequest{ExternalID: "order-1042", Amount: 9990, Wallet: "ana"}))
	for deposit.BRCode == "" {
		deposit.Operation = must(gateway.Operation(ctx, deposit.ExternalID, time.Second))
	}
	paid, err := http.Post(server.URL+"/pix/_sandbox/charges/"+deposit.ProviderKey.String()+"/pay", "application/json", strings.NewReader("{}"))
	if err != nil {
		log.Fatal(err)
	}
	defer paid.Body.Close()

	for _, event := range must(gateway.Events(ctx, payment.Paging{}, time.Minute)).Data {
		fmt.Println(event.Type, event.Operation.ExternalID)
	}
	fmt.Println(must(gateway.Wallet(ctx, "ana")).Available)
	// Output:
	// deposit.succeeded order-1042
	// R$ 99,90
}

// rejectingBank stands for your own adapter. It refuses every order, and so has a record of none.
type rejectingBank struct{}

func (rejectingBank) Traits() provider.Traits { return provider.Traits{Account: "rejecting-bank:1234"} }

func (rejectingBank) Send(context.Context, provider.Order) provider.Observation {
	return provider.Observation{Outcome: provider.Refused, Code: "AC03"}
}

func (rejectingBank) Lookup(context.Context, provider.Order) provider.Observation {
	return provider.Observation{Outcome: provider.NoSuchKey}
}

func ExampleProvider() {
	ctx := context.Background()
	folder := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(folder)
	gateway := must(pixonce.Open(ctx, pixonce.Config{
		Database:  filepath.Join(folder, "pixonce.db"),
		Providers: []pixonce.Provider{{Name: "main", Adapter: rejectingBank{}}},
	}))
	defer gateway.Close()

	must(gateway.Withdraw(ctx, payment.WithdrawalRequest{ExternalID: "payout-7", Amount: 500, PixKey: "seller@example.com"}))
	withdrawal := must(gateway.Operation(ctx, "payout-7", time.Minute))
	fmt.Println(withdrawal.Status, withdrawal.Failure.Code, withdrawal.Failure.ProviderCode)
	// Output: FAILED provider_refused AC03
}

func ExampleGateway_Resume() {
	ctx := context.Background()
	folder := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(folder)
	gateway := must(pixonce.Open(ctx, pixonce.Config{Database: filepath.Join(folder, "pixonce.db"), Sandbox: true}))
	defer gateway.Close()

	if err := gateway.Pause(ctx); err != nil {
		log.Fatal(err)
	}
	for id, amount := range map[string]pix.Amount{"payout-1": 1000, "payout-2": 2500} {
		must(gateway.Withdraw(ctx, payment.WithdrawalRequest{ExternalID: id, Amount: amount, PixKey: "seller@example.com"}))
	}
	backlog := must(gateway.Backlog(ctx))
	fmt.Println(backlog.Count, "waiting, for", backlog.Total)
	if err := gateway.Resume(ctx, backlog); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(gateway.Operation(ctx, "payout-2", time.Minute)).Status)
	// Output:
	// 2 waiting, for R$ 35,00
	// SUCCEEDED
}
