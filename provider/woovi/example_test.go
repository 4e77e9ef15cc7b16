package woovi_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
)

// A payout whose first reply is lost stays a draft at Woovi. Sending it again approves it.
func Example() {
	bank, err := sandbox.New(sandbox.Options{Dialect: "woovi"})
	if err != nil {
		panic(err)
	}
	defer bank.Close()
	server := httptest.NewServer(bank)
	defer server.Close()
	_ = bank.SetFaults(sandbox.Plan{Next: []sandbox.Fault{sandbox.LostReply}})

	adapter, err := woovi.New(woovi.Config{URL: server.URL, AppID: "sandbox", AccountID: "sandbox"})
	if err != nil {
		panic(err)
	}
	ctx := context.Background()
	order := provider.Order{
		Kind: payment.Withdrawal, Key: uuid.New(), Amount: 150_00, Since: time.Now(),
		PixKey: pix.Key{Type: pix.KeyEmail, Value: "seller@example.com"},
	}
	fmt.Println("unclear:", adapter.Send(ctx, order).Outcome == provider.Unclear)
	fmt.Println("draft:", adapter.Lookup(ctx, order).Record.State == provider.Draft)
	fmt.Println("paid:", adapter.Send(ctx, order).Record.State == provider.Paid)
	fmt.Println("payments:", len(bank.Books().Movements(0)))
	// Output:
	// unclear: true
	// draft: true
	// paid: true
	// payments: 1
}
