package engine_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

func atOnce(n int, work func(i int)) {
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { work(i) })
	}
	group.Wait()
}

// tigerbeetle/tigerbeetle#2335
func TestALateRetryCannotSucceedAfterATopUp(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.fund("ana", 50)
	if got := w.withdraw("w", 100); got.Status != payment.Failed || got.Failure.Code != payment.InsufficientFunds {
		t.Fatalf("got %+v", got)
	}
	w.fund("ana", 100)
	w.withdraw("w", 100)
	w.settle()
	w.is("w", "FAILED")
	w.sent(0)
	w.events(payment.WithdrawalFailed, 1)
}

func TestAnIDNeverExpires(t *testing.T) {
	w := funded(t, books.Traits{KeyMemory: 24 * time.Hour})
	w.step()
	w.fund("ana", 100)
	w.wait(400 * 24 * time.Hour)
	if got := w.withdraw("w", 100); !got.Replayed || got.Status != payment.Succeeded {
		t.Fatalf("got %+v", got)
	}
	w.settle()
	w.sent(1)
}

// blnkfinance/blnk#181
func TestRacingWithdrawalsNeverOverdraw(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.fund("ana", 50)
	atOnce(6, func(i int) { w.withdraw(fmt.Sprint("w", i), 10) })
	w.has("ana", 0, 50)
	w.events(payment.WithdrawalFailed, 1)
}

func TestOtherContentUnderAUsedIDIsRefusedByName(t *testing.T) {
	w := funded(t, books.Traits{})
	for field, change := range map[string]func(*payment.WithdrawalRequest){
		"amount":      func(r *payment.WithdrawalRequest) { r.Amount++ },
		"pixKey":      func(r *payment.WithdrawalRequest) { r.PixKey = "eva@example.com" },
		"taxId":       func(r *payment.WithdrawalRequest) { r.TaxID = "12345678909" },
		"wallet":      func(r *payment.WithdrawalRequest) { r.Wallet = "" },
		"description": func(r *payment.WithdrawalRequest) { r.Description = "order 7" },
		"metadata":    func(r *payment.WithdrawalRequest) { r.Metadata = json.RawMessage(`{"a":1}`) },
		"provider":    func(r *payment.WithdrawalRequest) { r.Provider = "main" },
	} {
		r := withdrawal("w", 100)
		change(&r)
		refusal, _ := errors.AsType[*payment.Error](errOf(w.Withdraw(w.ctx, r)))
		if refusal == nil || refusal.Code != payment.ExternalIDReused || !slices.Equal(refusal.Fields, []string{field}) {
			t.Errorf("another %s gave %+v", field, refusal)
		}
	}
	refused(t, errOf(w.Transfer(w.ctx, payment.TransferRequest{ExternalID: "w", From: "ana", To: "bia", Amount: 100})), payment.ExternalIDReused)
	refused(t, errOf(w.Withdraw(w.ctx, withdrawal(w.key("w").String(), 100))), payment.ExternalIDReused)
	refused(t, errOf(w.Operation(w.ctx, w.key("w").String(), 0)), payment.NotFound)
}

func TestSpellingIsNoPartOfTheContent(t *testing.T) {
	w := newWorld(t, books.Traits{})
	id := uuid.NewString()
	first := must(w.Withdraw(w.ctx, payment.WithdrawalRequest{ExternalID: strings.ToUpper(id), Amount: 5, PixKey: "123.456.789-09",
		TaxID: "123.456.789-09", Metadata: json.RawMessage(`{"b": [1, 2], "a": "x"}`)}))
	again := must(w.Withdraw(w.ctx, payment.WithdrawalRequest{ExternalID: id, Amount: 5, PixKey: "12345678909", PixKeyType: "cpf",
		TaxID: "12345678909", Metadata: json.RawMessage(`{"a":"x","b":[1,2]}`)}))
	if first.Replayed || !again.Replayed || first.ExternalID != id || first.ProviderKey.String() != id {
		t.Fatalf("got %+v, then %+v", first, again)
	}
}

func TestCancellingWorksOnlyWhileNothingCanPay(t *testing.T) {
	for fault, want := range map[direct.Fault]payment.Code{
		direct.NotSent: "", direct.RateLimited: "", direct.NoBalance: "",
		direct.LostRequest: payment.TooLate, direct.Pending: payment.TooLate, direct.None: payment.TooLate,
	} {
		t.Run(string(fault), func(t *testing.T) {
			w := funded(t, books.Traits{})
			w.adapter.Script(direct.Send, fault)
			w.step()
			for range 2 {
				refused(t, errOf(w.Cancel(w.ctx, "w")), want)
			}
			if w.settle(); want == "" {
				w.is("w", "CANCELLED")
				w.has("ana", 100, 0)
				w.sent(1)
				w.events(payment.WithdrawalCancelled, 1)
			}
		})
	}
}

func TestACancelThatOvertakesItsCreate(t *testing.T) {
	w := newWorld(t, books.Traits{})
	w.fund("ana", 100)
	if got := must(w.Cancel(w.ctx, "w")); got.Status != payment.Cancelled || got.Kind != "" {
		t.Fatalf("got %+v", got)
	}
	w.events(payment.WithdrawalCancelled, 0)
	w.withdraw("w", 100)
	if got := w.withdraw("w", 99); !got.Replayed || got.Status != payment.Cancelled || got.Amount != 100 {
		t.Fatalf("got %+v", got)
	}
	w.settle()
	w.sent(0)
	w.has("ana", 100, 0)
	if got := w.events(payment.WithdrawalCancelled, 1)[0].Operation; got.Wallet != "ana" || got.Amount != 100 {
		t.Fatalf("the event has %+v", got)
	}
}

func TestAPauseStopsSendsAndNothingElse(t *testing.T) {
	w := funded(t, books.Traits{})
	w.adapter.Script(direct.Send, direct.LostReply)
	w.step()
	w.do(core.Pause{})
	w.fund("ana", 5)
	w.withdraw("later", 5)
	w.settle()
	w.is("w", "SUCCEEDED")
	w.is("later", "queued")
	w.do(&core.Resume{})
	w.settle()
	w.paidOut(2)
}

func TestLiveWithdrawalsGoAheadOfABatch(t *testing.T) {
	w := newWorld(t, books.Traits{})
	var rows []core.Command
	for i := range 200 {
		row := must(w.Store().Secret().Withdrawal(payment.WithdrawalRequest{ExternalID: fmt.Sprint("row", i), Amount: 1, PixKey: payee}))
		row.Batch = "january"
		rows = append(rows, row)
	}
	must(w.DoAll(w.ctx, rows))
	w.wait(time.Second)
	w.fund("ana", 100)
	w.withdraw("live", 100)
	if first := w.claim()[0]; first.Order.Key != w.key("live") {
		t.Fatal("a row of the batch went first")
	}
}
