package payment_test

import (
	"encoding/json"
	"fmt"

	"github.com/pixonce/pixonce/payment"
)

// A business that keeps its own balances needs only an operation's status.
func ExampleStatus() {
	for _, status := range []payment.Status{payment.Pending, payment.Succeeded, payment.Failed, payment.Cancelled} {
		switch {
		case !status.Final():
			fmt.Println(status, "keeps the hold")
		case status == payment.Succeeded:
			fmt.Println(status, "captures it")
		default:
			fmt.Println(status, "releases it")
		}
	}
	// Output:
	// PENDING keeps the hold
	// SUCCEEDED captures it
	// FAILED releases it
	// CANCELLED releases it
}

func ExampleWithdrawalRequest() {
	body, _ := json.Marshal(payment.WithdrawalRequest{
		ExternalID: "0b9c3a56-6f0e-4c55-9a53-3f1d7a1c2e48", // random, and saved before the first try
		Amount:     150_00,
		PixKey:     "ana@example.com",
	})
	fmt.Println(string(body))
	// Output: {"externalId":"0b9c3a56-6f0e-4c55-9a53-3f1d7a1c2e48","amount":15000,"pixKey":"ana@example.com"}
}

func ExampleEvent() {
	var event payment.Event
	err := json.Unmarshal([]byte(`{
		"id": "5d0f5c0e-8d2b-8a41-b1c7-2f6a9e3d4b10", "type": "withdrawal.returned",
		"movement": {"endToEndId": "D12345678202701041200abcdefghijk", "direction": "in", "amount": 3000, "wallet": "ana"}
	}`), &event)
	fmt.Println(event.Type, event.Movement.Direction, event.Movement.Amount, err)
	// Output: withdrawal.returned in R$ 30,00 <nil>
}

// An error that pixonce did not classify counts as Internal, which leaves a write's outcome unknown.
func ExampleCodeOf() {
	refusal := fmt.Errorf("paying a seller: %w", payment.Invalid("amount", "must be positive"))
	fmt.Println(payment.CodeOf(refusal))
	fmt.Println(payment.CodeOf(fmt.Errorf("connection reset")))
	// Output:
	// invalid_request
	// internal
}
