package check_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider/check"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
)

func Example() {
	bank, err := sandbox.New(sandbox.Options{Dialect: "woovi"})
	if err != nil {
		panic(err)
	}
	defer bank.Close()
	server := httptest.NewServer(bank)
	defer server.Close()
	adapter, err := woovi.New(woovi.Config{URL: server.URL, AppID: "sandbox", AccountID: "sandbox"})
	if err != nil {
		panic(err)
	}

	plan, err := check.NewPlan(adapter, check.Options{Payee: pix.Key{Value: "me@example.com"}, PollInterval: time.Millisecond})
	if err != nil {
		panic(err)
	}
	fmt.Printf("This pays %s, and %s at most.\n", plan.Spend, plan.MaxSpend)
	var results []check.Result
	for result := range plan.Run(context.Background()) {
		fmt.Println(result.Verdict, result.Assumption)
		results = append(results, result)
	}
	fmt.Println("passed:", check.Passed(results))
	// Output:
	// This pays R$ 0,01, and R$ 4,00 at most.
	// held credentials
	// held unknown_key
	// held charge
	// held payout
	// held unit
	// held replay
	// held changed_replay
	// not_tried wrong_owner
	// passed: true
}
