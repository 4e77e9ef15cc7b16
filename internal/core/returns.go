package core

import (
	"slices"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// receiveReturn books a new return that is not known to be a refund of ours.
func (b *Batch) receiveReturn(seen Movement, expected bool) {
	original := b.originalOf(&seen)
	if !b.linkable(&seen, original) {
		cause := payment.CaseUnmatchedReturn
		if original == nil && expected || original != nil && original.foreign() {
			cause = ""
		}
		seen.Parked = true
		b.suspend(seen, nil, cause)
		if seen.Unconfirmed && original != nil && original.OperationSeq != 0 {
			b.prompt(b.operationOf(original))
		}
		return
	}
	r := b.insertMovement(seen)
	b.count(r.ProviderSeq, r.Direction, r.Amount)
	b.applyReturn(r, original, b.providerAccount(r.ProviderSeq))
	b.closeIfAllReturned(original)
}

// linkable reports whether a return can be booked against its original now.
func (b *Batch) linkable(r, original *Movement) bool {
	if original == nil || r.Unconfirmed {
		return false
	}
	applied, _ := b.returned(original)
	return !b.mayBeOurRefund(r, original) && applied+r.Amount <= original.Amount
}

// mayBeOurRefund reports whether a return should wait for a refund to claim it.
func (b *Batch) mayBeOurRefund(r, original *Movement) bool {
	g := &b.gateway
	switch {
	case r.Direction == payment.In:
		return false
	case g.Recovering:
		return true // a rewind forgets refunds, which may be about to be repeated
	case r.keyed():
		return false
	default:
		// If it is a refund that a rewind has lost, it needs its key to get the event id that it had.
		return r.Amount <= original.Reserved || b.inLostTime(r.MovedAt)
	}
}

// fitsOriginal reports whether we hold the Pix that a parked return sends back, with enough of it left.
func (b *Batch) fitsOriginal(r *Movement) bool {
	original := b.originalOf(r)
	if original == nil || original.Original != "" || r.Unconfirmed {
		return false
	}
	applied, _ := b.returned(original)
	return applied+r.Amount <= original.Amount
}

// followOriginal takes a return from suspense to the account that holds its Pix.
func (b *Batch) followOriginal(r, original *Movement) {
	r.Parked = false
	b.applyReturn(r, original, payment.Suspense)
	b.closePlacement(r)
}

// linkReturns applies the parked returns of a Pix that need wait no longer.
func (b *Batch) linkReturns(original *Movement) {
	if original == nil || original.Original != "" {
		return
	}
	for _, r := range b.returnsOf(original) {
		switch {
		case !r.Parked:
		case b.linkable(r, original):
			b.followOriginal(r, original)
		case r.Placement == "" && !original.foreign():
			b.askWhereItBelongs(r, nil, payment.CaseUnmatchedReturn) // it came when its Pix looked like another system's
		}
	}
	b.closeIfAllReturned(original)
}

// applyReturn books a return to the account that holds its original, even below zero.
func (b *Batch) applyReturn(r, original *Movement, source string) {
	op := b.operationOf(original)
	r.Account = original.Account
	if source != r.Account {
		b.book(b.announceMovement(r, op), r.Direction, source, r.Account, r.Amount)
	}
	if r.Direction == payment.Out && !original.foreign() && r.OperationSeq == 0 {
		b.openCase(Case{ID: caseID(payment.CaseUnrequestedReturn, r.subject()), Type: payment.CaseUnrequestedReturn}, op, r)
	}
}

// closeIfAllReturned leaves the case of a Pix from before a rewind open. A consumer may have seen it assigned
// in the time that was lost, and learns of the returns only if it is assigned again.
func (b *Batch) closeIfAllReturned(original *Movement) {
	mayHaveBeenAssigned := b.gateway.LossEpoch() != 0 && original.MovedAt <= b.gateway.NoticedAt
	if original.Account == payment.Suspense && b.leftInSuspense(original) <= 0 && !mayHaveBeenAssigned {
		b.closePlacement(original)
	}
}

func (b *Batch) originalOf(r *Movement) *Movement {
	return b.movement(r.Original, r.Direction.Opposite())
}

// returnsOf gives the returns of a Pix, oldest first.
func (b *Batch) returnsOf(original *Movement) []*Movement {
	var returns []*Movement
	for _, r := range b.returns.get(original.EndToEndID) {
		if r.Direction != original.Direction {
			returns = append(returns, r)
		}
	}
	slices.SortFunc(returns, func(x, y *Movement) int { return int(x.Seq - y.Seq) })
	return returns
}

func (b *Batch) returned(original *Movement) (applied, parked pix.Amount) {
	for _, r := range b.returnsOf(original) {
		if r.Parked {
			parked += r.Amount
		} else {
			applied += r.Amount
		}
	}
	return applied, parked
}

// leftInSuspense is a movement less the returns that were set against it there.
func (b *Batch) leftInSuspense(m *Movement) pix.Amount {
	left := m.Amount
	for _, r := range b.returnsOf(m) {
		if !r.Parked && r.Account == payment.Suspense {
			left -= r.Amount
		}
	}
	return left
}

// leftToRefund counts parked returns and open refunds once, since they may be the same money.
func (b *Batch) leftToRefund(original *Movement) pix.Amount {
	applied, parked := b.returned(original)
	if b.gateway.Recovering {
		parked = 0 // it may be the very refund that is being repeated
	}
	return original.Amount - applied - max(original.Reserved, parked)
}

// overRefunded reports whether our refunds of a Pix, paid and open, exceed it. After a restore, one
// can be accepted before another that was already paid is found again.
func (b *Batch) overRefunded(original *Movement) bool {
	ours := original.Reserved
	for _, r := range b.returnsOf(original) {
		if r.OperationSeq != 0 || !r.Parked && b.inLostTime(r.MovedAt) {
			ours += r.Amount
		}
	}
	return ours > original.Amount
}

func (b *Batch) refundedByUs(m *Movement) bool {
	return m.Reserved > 0 || slices.ContainsFunc(b.returnsOf(m), func(r *Movement) bool { return r.OperationSeq != 0 })
}

// The refusals of a refund whose Pix is not in the books, outside recovery and in it.
var (
	ErrNoPix    = &payment.Error{Code: payment.NotFound, Fields: []string{"endToEndId"}, Message: "endToEndId: no Pix with this id has been received"}
	ErrNoPixYet = payment.Errorf(payment.Unavailable, "the gateway is in recovery, and has not credited that Pix again yet; repeat the request later")
)

// refundable gives the Pix that a refund names.
func (b *Batch) refundable(id pix.EndToEndID) (*Movement, error) {
	original := b.movement(id, payment.In)
	switch {
	case original != nil && original.Original != "":
		return nil, payment.Invalid("endToEndId", "names a return, which cannot be refunded")
	case original == nil && !b.gateway.Recovering:
		return nil, ErrNoPix
	case original == nil:
		return nil, ErrNoPixYet
	case b.countedInDrift(original):
		return nil, payment.Errorf(payment.Conflict, "a drift that was assigned probably included that Pix; assign the Pix first, and then refund it")
	case b.gateway.Recovering && original.keyed() && original.Account == payment.Suspense && b.operation(original.Key) == nil:
		// Its deposit may be about to be repeated, and the refund must then come from that wallet.
		return nil, payment.Errorf(payment.Unavailable, "the gateway is in recovery, and that Pix's deposit has not been repeated yet; repeat the request later")
	}
	return original, nil
}
