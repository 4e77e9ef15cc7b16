package core

import (
	"cmp"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
)

// This file decides whether evidence from another account, or under another spelling, is about the
// operation that has its key.

// isAt reports whether evidence comes from where an operation is bound. Only an inquiry says which
// spelling it is about.
func (op *Operation) isAt(e *evidence) bool {
	return op.ProviderSeq == e.at.row.Seq && (!e.inquired || e.spelling == op.Spelling)
}

// concerns reports whether evidence under an operation's key is about that operation.
func (b *Batch) concerns(op *Operation, e *evidence) bool {
	if op.Preempted || op.isAt(e) {
		return true
	}
	if op.Kind == payment.Deposit && len(e.Movements) > 0 && cmp.Or(e.kind(), op.Kind) == op.Kind {
		// A rewind may have lost a charge that was made there. A Pix that paid it is credited, but its expiry
		// or failure says nothing of the charge at the deposit's own account.
		e.Record = nil
		return true
	}
	if !op.paysOut() || e.Record == nil || cmp.Or(e.kind(), op.Kind) != op.Kind || findingOf(&e.Observation) < underWay {
		return false
	}
	if b.rebind(op, e) {
		return true
	}
	if op.Acknowledged || e.Record.State == provider.Paid {
		b.raise(op, payment.CaseTwoRecords, "At "+e.at.Name+": "+describe(e.Observation))
	}
	return false
}

func (e *evidence) kind() payment.Kind {
	if e.Record == nil {
		return ""
	}
	return e.Record.Kind
}

// rebind moves a payout to the account and spelling under which a record of it was found, and reports
// whether it could. While a send to its own account is in doubt, nothing but a payment will do: a failure
// elsewhere would release its hold.
func (b *Batch) rebind(op *Operation, e *evidence) bool {
	switch {
	case !op.paysOut(), op.Status != payment.Pending, op.Acknowledged, e.Record == nil:
		return false
	case op.Kind == payment.Refund && op.ProviderSeq != e.at.row.Seq:
		return false
	case op.InDoubt > 0 && e.Record.State != provider.Paid:
		return false
	}
	op.Spelling = e.spelling
	b.moveTo(op, e.at.row)
	return true
}

// moveTo binds an operation to an account, and takes what it has set aside along.
func (b *Batch) moveTo(op *Operation, row *Provider) {
	if op.ProviderSeq == row.Seq {
		return
	}
	pending := op.Status == payment.Pending
	if pending {
		b.countOpen(op, -1)
		b.leaveProvider(op)
	}
	op.ProviderSeq, op.Provider = row.Seq, row.Name
	if pending {
		b.countOpen(op, 1)
	}
	b.record(op, Step{Source: payment.FromGateway, Type: payment.StepRebound, Code: row.Name})
}
