package core

import (
	"time"

	"github.com/pixonce/pixonce/payment"
)

// maySend is the one test of whether an operation may be sent. It is made whenever a send is queued, and
// again as that send is claimed. Where the answer is no because a person must act, it records that on the
// operation. A pause is no part of it: that stops the whole queue, and changes no operation.
func (b *Batch) maySend(op *Operation) bool {
	switch {
	case op.Review != "":
		return false
	case !op.paysOut():
		return true // an unpaid charge moves no money
	case op.Unasked:
		return false
	case b.gateway.Recovering:
		// Review waits for the resume, which may yet declare that nothing was lost.
		b.weighApproval(op)
		return false
	case b.keyMayBeForgotten(op):
		b.review(op, payment.CaseKeyMemoryPassed, "")
		return false
	case op.Kind == payment.Refund && b.overRefunded(b.movement(op.Original, payment.In)):
		b.review(op, payment.CaseRefundOverCap, "")
		return false
	}
	b.weighApproval(op)
	return op.Awaits == ""
}

// send queues a send after a wait. An operation that may not leave is looked up from time to time instead,
// in a lane where it delays no other. Whenever such a lookup finds nothing, the send is tried again.
func (b *Batch) send(op *Operation, wait time.Duration) {
	// One that is yet to be asked about keeps its place in the queue, and its claim makes the inquiry.
	switch {
	case !op.Unasked && !b.maySend(op):
		b.schedule(op, LaneWatch, b.now.Add(b.backoff(op, 0)))
	case op.Kind == payment.Deposit:
		b.schedule(op, LaneCharge, b.now.Add(wait))
	case op.Batch != "":
		b.schedule(op, LaneBulk, b.now.Add(wait))
	default:
		b.schedule(op, LaneSend, b.now.Add(wait))
	}
}

// keyMayBeForgotten reports whether a send may have paid so long ago that a provider would neither show
// it nor deduplicate another. Half the key memory is kept back for a request that arrives late.
func (b *Batch) keyMayBeForgotten(op *Operation) bool {
	at, unconfigured := b.siteOf(op.ProviderSeq)
	if unconfigured == nil && op.InDoubt > 0 && b.now.Sub(op.DoubtSince) >= at.KeyMemory/2 {
		return true
	}
	return b.lostSendMayBeForgotten(op)
}

// lostSendMayBeForgotten is the same for the sends that a rewind may have lost, which could have gone to
// any account.
func (b *Batch) lostSendMayBeForgotten(op *Operation) bool {
	if op.LostSince == 0 {
		return false
	}
	for _, policy := range b.accountsFor(&op.Terms) {
		if b.now.Sub(op.LostSince) >= policy.KeyMemory/2 {
			return true
		}
	}
	return false
}

// sendMayStillArrive reports whether a send that was never answered is recent enough to be on its way, as from
// a process that froze. No lookup can rule that out.
func (b *Batch) sendMayStillArrive(op *Operation) bool {
	latest := day
	if at, err := b.siteOf(op.ProviderSeq); err == nil && at.KeyMemory > 0 {
		latest = min(latest, at.KeyMemory/2)
	}
	return op.InDoubt > 0 && b.now < op.SentAt.Add(latest)
}
