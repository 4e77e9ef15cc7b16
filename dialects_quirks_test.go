package pixonce_test

import (
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

// waitsOut is a withdrawal that meets a passing fault, or a fault of our own account, and is paid once that ends.
func waitsOut(dialect string, quirk sandbox.Quirk) scenario {
	return scenario{name: "waits out " + string(quirk), only: dialect, want: outcome{paid: 100}, play: func(w *wired) {
		must(0, w.bank.SetQuirks(quirk))
		w.withdraw("w")
		w.sees(payment.StepUnavailable, 1)
		w.recovers()
	}}
}

// quirkScenarios play what the providers' own docs, or their integrators, say that they answer.
var quirkScenarios = []scenario{
	waitsOut("efi", sandbox.WrongOwnKey),
	waitsOut("efi", sandbox.EmptyKeyBucket),
	waitsOut("woovi", sandbox.KeyDirectoryDown),
	waitsOut("woovi", sandbox.KeyLookupLimit),
	waitsOut("woovi", sandbox.TransferLimit),
	{name: "a dead Pix key", play: func(w *wired) {
		must(w.Withdraw(w.t.Context(), payment.WithdrawalRequest{ExternalID: "w", Amount: 100, PixKey: sandbox.DeadPixKey}))
		w.ends("w", payment.Failed)
	}},
	{name: "a held Pix is announced as zero, then in full", want: outcome{ana: 100}, play: func(w *wired) {
		must(0, w.bank.SetQuirks(sandbox.HeldPix))
		w.deposit(100)
		hooks := w.heard()
		if len(hooks) < 2 {
			w.t.Fatalf("only %d webhooks", len(hooks))
		}
		w.deliver(hooks...)
	}},
	{name: "a description with a dash and an emoji", want: outcome{paid: 100}, play: func(w *wired) {
		must(w.Withdraw(w.t.Context(), payment.WithdrawalRequest{
			ExternalID: "w", Amount: 100, PixKey: "seller@example.com", Description: "Venda — “Loja” 🎉",
		}))
		w.ends("w", payment.Succeeded)
	}},
	{name: "a paid charge shows no Pix", only: "efi", want: outcome{ana: 100}, play: func(w *wired) {
		must(0, w.bank.SetQuirks(sandbox.ChargeWithoutPix))
		must(w.books.ReceivePix(books.Payment{Amount: 7})) // Not this charge's, and too late for the only reconciliation.
		paid := w.deposit(100)
		if op := w.ends("d", payment.Succeeded); op.EndToEndID != paid.EndToEndID {
			w.t.Errorf("%+v", op)
		}
	}},
	{name: "a failed payout is listed as a reversal", only: "woovi", reconcile: true, play: func(w *wired) {
		must(0, w.bank.SetQuirks(sandbox.Reversals))
		w.fault(sandbox.Failed)
		w.withdraw("w")
		w.ends("w", payment.Failed)
		for range 2 { // The first may have begun before the failure.
			w.reconciled.Store(false)
			w.until("a reconciliation", w.reconciled.Load)
		}
	}},
}
