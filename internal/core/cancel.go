package core

import "github.com/pixonce/pixonce/payment"

// Cancel stops an operation that nothing sent can pay, or reserves an id not seen yet. Where the database's
// own record of what was sent cannot be trusted, it makes an inquiry first.
type Cancel struct {
	Identity
	Result *Operation

	inquiry Inquiry
}

// Inquiry implements Inquirer.
func (c *Cancel) Inquiry() *Inquiry { return &c.inquiry }

var (
	errTooLate = payment.Errorf(payment.TooLate, "it may already have reached the provider, and cannot be cancelled; wait for its final status")
	errTooOld  = payment.Errorf(payment.TooLate, "the provider may have paid it and forgotten its key, so it cannot be cancelled; "+
		"it will not be sent again before an admin has decided its case")
)

func (c *Cancel) prefetch(b *Batch) {
	b.operations.get(c.Key)
	b.strays.get(c.Key)
}

func (c *Cancel) decide(b *Batch) error {
	c.Result = nil
	op, err := b.identified(c.Identity)
	if err != nil {
		return err
	}
	if c.inquiry.answered() {
		b.applyAnswers(&c.inquiry, nil) // what the providers showed is booked even if the cancel is refused
	}
	if op != nil && released(op.Status) {
		c.Result = op
		return nil
	}
	if err := c.check(b, op); err != nil {
		return err
	}

	if op == nil {
		op = b.insertOperation(c.Identity, Terms{Preempted: true})
		op.Status = payment.Cancelled
		b.record(op, Step{Source: payment.FromCaller, Type: payment.StepCancelled})
	} else {
		b.record(op, Step{Source: payment.FromCaller, Type: payment.StepCancelled})
		b.abandon(op, payment.Cancelled, "")
	}
	c.Result = op
	return nil
}

// check refuses the cancel unless it is known that nothing under the key has paid or will.
func (c *Cancel) check(b *Batch, op *Operation) error {
	switch {
	case op == nil && len(b.straysFor(c.Key, &Content{})) > 0:
		return errTooLate
	case op == nil && !b.wary():
		return nil
	case op == nil:
		return c.inquire(b, nil)
	case op.Status != payment.Pending:
		return errTooLate
	case op.LostSince == 0 && (op.InDoubt > 0 || op.Acknowledged):
		return errTooLate
	case op.LostSince == 0 && !op.Unasked:
		return nil
	default:
		return c.inquire(b, op)
	}
}

func (c *Cancel) inquire(b *Batch, op *Operation) error {
	q := &c.inquiry
	if !q.answered() && op == nil {
		return b.ask(q, b.questionsAboutID(c.Identity))
	} else if !q.answered() {
		return b.ask(q, b.questionsAbout(op))
	}
	_, found := q.decisive()
	absentPayout := found == absent && op != nil && op.paysOut()
	switch {
	case found >= underWay, absentPayout && op.Acknowledged:
		return errTooLate
	case found == unclear:
		return errUnanswered
	case op != nil && op.paysOut() && b.sendMayStillArrive(op):
		// The caller may have released the money in the time that was lost, so it must not be sent again either.
		b.review(op, payment.CaseCancelledInDoubt, "")
		return errTooLate
	case absentPayout && b.keyMayBeForgotten(op):
		return errTooOld
	case op != nil && op.Resent && op.InDoubt > 0:
		return errTooLate
	case !b.askedLateEnough(q):
		return b.errTooSoon()
	}
	return nil
}
