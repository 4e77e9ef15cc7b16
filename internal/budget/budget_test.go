package budget

import (
	"testing"

	"github.com/pixonce/pixonce/payment"
)

func TestAPartLeavesTheRestOfItsBudget(t *testing.T) {
	whole := New(100)
	part := whole.Part(70)
	file, request := part.Account(), whole.Account()
	if err := file.Take(70); err != nil {
		t.Fatal(err)
	}
	if err := file.Take(1); payment.CodeOf(err) != payment.Unavailable {
		t.Fatalf("past the part: %v", err)
	}
	if err := request.Take(30); err != nil {
		t.Fatalf("the rest of the budget: %v", err)
	}
	file.GiveBack(20)
	if err := request.Take(20); err != nil {
		t.Fatalf("what the part gave back: %v", err)
	}
	if err := file.Take(1); err == nil || part.Used() != 50 {
		t.Fatalf("past the whole: %v, with %d bytes of the part used", err, part.Used())
	}
	file.Release()
	file.Release()
	request.Release()
	if whole.Used() != 0 || part.Used() != 0 {
		t.Fatalf("%d and %d bytes are still used", whole.Used(), part.Used())
	}
	if err := file.Take(70); err != nil {
		t.Fatalf("a refusal kept bytes: %v", err)
	}
}
