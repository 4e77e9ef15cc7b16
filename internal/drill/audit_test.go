package drill

import (
	"testing"

	"github.com/pixonce/pixonce/payment"
)

// A sound gateway gives the audit nothing to find, so its eyes are tested here.
func TestTheAuditSeesEachKindOfHarm(t *testing.T) {
	const paid, failed, pending = payment.Succeeded, payment.Failed, payment.Pending
	withdrawal := func(status payment.Status) order { return order{kind: payment.Withdrawal, amount: 100, status: status} }
	deposit := func(status payment.Status) order { return order{kind: payment.Deposit, amount: 100, status: status} }
	var none Harm
	once := Harm{1, 100}
	for _, test := range []struct {
		name                           string
		order                          order
		evidence                       evidence
		paidTwice, lost, creditedTwice Harm
	}{
		{"paid once", withdrawal(paid), evidence{payments: 1, stored: paid}, none, none, none},
		{"failed, and not paid", withdrawal(failed), evidence{stored: failed}, none, none, none},
		{"failed, and cancelled after the rewind", withdrawal(failed), evidence{stored: payment.Cancelled}, none, none, none},
		{"succeeded, and cancelled after the rewind", withdrawal(paid), evidence{payments: 1, stored: payment.Cancelled}, none, once, none},
		{"paid three times", withdrawal(paid), evidence{payments: 3, stored: paid}, Harm{2, 200}, none, none},
		{"failed, and paid", withdrawal(failed), evidence{payments: 1, stored: failed}, once, none, none},
		{"succeeded, and not paid", withdrawal(paid), evidence{stored: paid}, none, once, none},
		{"never ended", withdrawal(pending), evidence{payments: 1, stored: pending}, none, once, none},
		{"forgotten after it ended", withdrawal(paid), evidence{payments: 1}, none, once, none},
		{"credited once", deposit(paid), evidence{1, paid, 100, 100}, none, none, none},
		{"rejected, and not paid", deposit(failed), evidence{stored: failed}, none, none, none},
		{"twice in the wallet", deposit(paid), evidence{1, paid, 200, 100}, none, none, once},
		{"twice in the events", deposit(paid), evidence{1, paid, 100, 200}, none, none, once},
		{"missing from the wallet", deposit(paid), evidence{1, paid, 0, 100}, none, once, none},
		{"missing from the events", deposit(paid), evidence{1, paid, 100, 0}, none, once, none},
	} {
		var got Outcome
		if got.judge(&test.order, test.evidence); got.PaidTwice != test.paidTwice || got.Lost != test.lost || got.CreditedTwice != test.creditedTwice {
			t.Errorf("%s: got %+v", test.name, got)
		}
	}
}

func TestADrillPassesOnlyIfItsRewindWasNoticedAndEnded(t *testing.T) {
	for rewind, want := range map[Rewind]bool{
		{Forgotten: 3, NoticedBy: payment.RecoveryCursorLost}: true,
		{Forgotten: 3}: false,
		{Forgotten: 3, NoticedBy: payment.RecoveryCursorLost, Refusal: "the balance is short"}: false,
	} {
		if report := (Report{Rewind: rewind}); report.passes() != want {
			t.Errorf("with %+v, passing is %v", rewind, !want)
		}
	}
}
