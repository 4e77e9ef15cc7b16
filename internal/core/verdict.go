package core

import (
	"fmt"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// This file checks an admin's word that an operation was paid, or was not, against what its provider says now.

// verdict refuses the decision, or gives what carries it out.
func (c *Resolve) verdict(b *Batch, op *Operation) (func(), error) {
	if c.request.Action == payment.NotPaid && op.Sending {
		return nil, payment.Errorf(payment.Conflict, "a send is on its way and may still pay; try again once it is answered")
	}
	if !c.inquiry.answered() {
		return nil, b.ask(&c.inquiry, b.questionsAbout(op))
	}
	position, found := c.inquiry.decisive()
	seen := vetted(c.inquiry.Answers[position])
	if seen.Record != nil && op.contradictedBy(seen.Record) {
		found, seen = absent, provider.Observation{} // it is another payment's record
	}
	if c.request.Action == payment.Paid {
		if err := b.checkPaid(op, c.request.EndToEndID, found, &seen); err != nil {
			return nil, err
		}
		if e := b.answerIn(&c.inquiry, position); e != nil && found >= underWay && !op.isAt(e) {
			b.rebind(op, e) // so that it is booked to the account that paid it
		}
		return b.declarePaid(op, MovementID{c.request.EndToEndID, op.direction()})
	}

	if found == moved && op.paysOut() {
		b.applyAnswers(&c.inquiry, nil)
		return nil, payment.Errorf(payment.Conflict, "the provider now shows this as paid, so it cannot be declared not paid")
	}
	if risk := b.riskOfPaying(op, found); risk != "" && !c.mayStillPay {
		return nil, &payment.Error{Code: payment.Conflict, Fields: []string{"mayStillPay"}, Message: risk +
			". Waiting is safe. If you release the money and pay it again, it may be paid twice; confirm that you accept this"}
	}
	return func() {
		b.record(op, Step{Source: payment.FromAdmin, Type: payment.StepFailed})
		b.abandon(op, payment.Failed, payment.DeclaredNotPaid)
	}, nil
}

// riskOfPaying says why a payout may yet be paid, or nothing.
func (b *Batch) riskOfPaying(op *Operation, found finding) string {
	keyTakenByAnother := op.Review == payment.CaseRecordMismatch && op.Acknowledged
	switch {
	case !op.paysOut():
		return ""
	case found == underWay:
		return "the provider still shows it in progress"
	case found == unclear:
		return "the provider did not say whether it has this payment"
	case b.sendMayStillArrive(op) && !keyTakenByAnother:
		return "the provider has no payment for it now, but a request that was never answered may still arrive"
	case found == absent && b.keyMayBeForgotten(op):
		return "the provider has no payment for it now, but may have paid it and forgotten its key"
	case op.LostSince != 0 && b.now < b.landedAt():
		return "the provider has no payment for it now, but a request from before the recovery may still arrive"
	}
	return ""
}

// checkPaid refuses an id that is not the payment's. With a wrong one, the true Pix would be booked a second time.
func (b *Batch) checkPaid(op *Operation, id pix.EndToEndID, found finding, seen *provider.Observation) error {
	var shown []pix.EndToEndID
	if r := seen.Record; r != nil && r.EndToEndID != "" && found >= underWay {
		shown = append(shown, r.EndToEndID)
	}
	for _, m := range seen.Movements {
		if m.Direction == op.direction() && m.Original == "" && op.Kind == payment.Deposit {
			shown = append(shown, m.EndToEndID)
		}
	}
	for _, other := range shown {
		if other == id {
			return nil
		}
	}
	switch {
	case len(shown) > 0:
		return &payment.Error{Code: payment.Conflict, Fields: []string{"endToEndId"},
			Message: fmt.Sprintf("endToEndId: the provider has this payment as %s", shown[0])}
	case b.movement(id, op.direction()) != nil:
		return nil
	case !id.IsStandard() || id.IsReturn() != (op.Kind == payment.Refund):
		return payment.Invalid("endToEndId", "must be the whole id: 32 letters and digits, starting with E, or with D for a refund")
	case b.movement(id, op.direction().Opposite()) != nil:
		return payment.Invalid("endToEndId", "names a Pix that went the other way")
	case op.paysOut() && found == absent && !op.Acknowledged && !b.keyMayBeForgotten(op):
		return payment.Errorf(payment.Conflict, "the provider has no payment under this key, so it is not paid yet; pixonce keeps asking")
	case op.Kind == payment.Deposit && found != unclear && found != moved:
		return payment.Errorf(payment.Conflict, "the provider shows no Pix for this charge; if the money is in suspense, assign it there")
	}
	return nil
}

func (b *Batch) declarePaid(op *Operation, id MovementID) (func(), error) {
	held := b.movement(id.EndToEndID, id.Direction)
	// A payment that was booked to a wallet before its operation came must not leave that operation failed.
	misplaced := held != nil && held.Account != payment.Suspense && op.paysOut() && op.mayOwn(held) && len(b.returnsOf(held)) == 0
	if held != nil && !misplaced && !b.claimable(held, op) {
		return nil, payment.Errorf(payment.Conflict,
			"that Pix is already booked to something else, or has another amount; if it is in suspense, resolve this as not_paid and assign it")
	}
	return func() {
		if misplaced {
			b.unassign(held)
		}
		b.record(op, Step{Source: payment.FromAdmin, Type: payment.StepPaid})
		b.settle(op, Movement{MovementID: id, Amount: op.Amount, Original: op.Original, ProviderSeq: op.ProviderSeq, Provider: op.Provider})
	}, nil
}
