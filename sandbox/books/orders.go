package books

import (
	"cmp"
	"fmt"

	"github.com/pixonce/pixonce/pix"
)

// Course is how the provider handles an order that it would otherwise accept.
type Course uint8

// The courses. A charge opens under each of Pay, Hold and KeepDraft, and ignores LackFunds.
const (
	Pay       Course = iota // settle at once
	Hold                    // stay pending until Settle or Fail
	KeepDraft               // wait for Approve, reserving nothing
	Fail                    // accept, and fail at once
	Refuse                  // turn it down as ErrInvalid
	LackFunds               // turn it down as ErrNoBalance
)

// DefaultFailureCode is the code of a failure for which none was given: refused by the payee's bank.
const DefaultFailureCode = "DS04"

// Stranger is the one tax id that owns no Pix key. Any other owns whichever key an order says.
const Stranger = "00038166000105"

// ErrNotOwner is the ErrInvalid of a payout whose tax id is Stranger.
var ErrNotOwner = fmt.Errorf("%w: the Pix key does not belong to this tax id", ErrInvalid)

// Place takes a client's order, once per key. Under a key that is in use it changes nothing, even
// if the content differs, and returns the first record together with ErrDuplicate. A refusal does
// not use the key.
func (b *Books) Place(order Order, course Course) (Record, error) {
	b.enter()
	defer b.mu.Unlock()
	if order.Key == "" {
		return Record{}, fmt.Errorf("%w: the order has no key", ErrInvalid)
	}
	first, used := b.remembered(order.Kind, order.Key)
	if first.State == Failed && first.Kind != Charge && b.options.Traits.FailureFreesKey {
		used = false
	}
	if !used || b.options.Traits.ValidatesFirst {
		if err := b.validate(order, course); err != nil {
			return Record{}, err
		}
	}
	if used {
		return first, ErrDuplicate
	}
	return b.create(order, course)
}

// Approve sets a draft on its course. If it is refused, the draft can still be approved later. A
// record that is no draft is returned with ErrWrongState.
func (b *Books) Approve(kind Kind, key string, course Course) (Record, error) {
	return b.step(kind, key, Draft, func(r Record) (Record, error) {
		if err := b.validate(r.Order, course); err != nil {
			return r, err
		}
		return b.launch(r, course)
	})
}

// Settle pays a pending payout or refund.
func (b *Books) Settle(kind Kind, key string) (Record, error) {
	if kind == Charge {
		return Record{}, fmt.Errorf("%w: a charge is settled by paying it", ErrInvalid)
	}
	return b.step(kind, key, Pending, b.settle)
}

// Fail ends a pending payout or refund unpaid, or rejects an open charge. The code may be empty.
func (b *Books) Fail(kind Kind, key, code string) (Record, error) {
	return b.step(kind, key, Pending, func(r Record) (Record, error) { return b.fail(r, code) })
}

func (b *Books) step(kind Kind, key string, from State, do func(Record) (Record, error)) (Record, error) {
	b.enter()
	defer b.mu.Unlock()
	r, ok := b.latest(kind, key)
	if !ok {
		return r, fmt.Errorf("%w: no %s has this key", ErrNotFound, kind)
	}
	if r.State != from {
		return r, fmt.Errorf("%w: the %s is %s", ErrWrongState, kind, r.State)
	}
	return do(r)
}

func (b *Books) latest(kind Kind, key string) (Record, bool) {
	ids := b.byKey[orderKey{kind, key}]
	if len(ids) == 0 {
		return Record{}, false
	}
	return b.records[ids[len(ids)-1]-1], true
}

func (b *Books) remembered(kind Kind, key string) (Record, bool) {
	r, ok := b.latest(kind, key)
	memory := b.options.Traits.KeyMemory
	if memory > 0 && kind != Charge && !r.ClosedAt.IsZero() && b.now.Sub(r.CreatedAt) > memory {
		return Record{}, false
	}
	return r, ok
}

func checkAmount(amount pix.Amount) error {
	if amount < 1 || amount > pix.MaxAmount {
		return fmt.Errorf("%w: the amount must be from 1 to %d centavos", ErrInvalid, int64(pix.MaxAmount))
	}
	return nil
}

func (b *Books) validate(order Order, course Course) error {
	if err := cmp.Or(checkAmount(order.Amount), b.checkContent(order)); err != nil {
		return err
	}
	if course == Refuse {
		return fmt.Errorf("%w: the provider does not accept this %s", ErrInvalid, order.Kind)
	}
	spends := order.Kind != Charge && course != KeepDraft
	if spends && (course == LackFunds || order.Amount > b.balance-b.reserved) {
		return ErrNoBalance
	}
	return nil
}

func (b *Books) checkContent(order Order) error {
	switch order.Kind {
	case Payout:
		if order.PixKey == "" {
			return fmt.Errorf("%w: the payout has no Pix key", ErrInvalid)
		}
		if order.TaxID == Stranger {
			return ErrNotOwner
		}
	case Charge:
		if order.ExpiresIn < 0 {
			return fmt.Errorf("%w: the charge's life is negative", ErrInvalid)
		}
	case Refund:
		original, _, err := b.returnable(order.Original, PixReceived, order.Amount)
		if err != nil {
			return err
		}
		if b.now.Sub(original.At) > pix.RefundWindow {
			return fmt.Errorf("%w: the Pix is more than 90 days old", ErrInvalid)
		}
	default:
		return fmt.Errorf("%w: %q is not a kind of order", ErrInvalid, order.Kind)
	}
	return nil
}

func (b *Books) create(order Order, course Course) (Record, error) {
	r := Record{Order: order, ID: len(b.records) + 1, CreatedAt: b.now}
	if order.Kind == Charge {
		return b.openCharge(r, course)
	}
	return b.launch(r, course)
}

func (b *Books) launch(r Record, course Course) (Record, error) {
	if course == KeepDraft {
		r.State = Draft
		return r, b.commit(change{Record: r})
	}
	r.State, r.EndToEndID = Pending, b.newPixID(r.movementType())
	switch course {
	case Hold:
		return r, b.commit(change{Record: r})
	case Fail:
		return b.fail(r, "")
	default:
		return b.settle(r)
	}
}

func (r Record) movementType() MovementType {
	if r.Kind == Refund {
		return ReturnSent
	}
	return PixSent
}

func (b *Books) settle(r Record) (Record, error) {
	r.State, r.ClosedAt = Paid, b.now
	m := b.newMovement(r.movementType(), r.Amount)
	m.EndToEndID, m.Original, m.RecordID, m.Key, m.PixKey = r.EndToEndID, r.Original, r.ID, r.Key, r.PixKey
	return r, b.commit(change{Record: r, Movement: m})
}

func (b *Books) fail(r Record, code string) (Record, error) {
	r.State, r.ClosedAt, r.FailureCode = Failed, b.now, cmp.Or(code, DefaultFailureCode)
	return r, b.commit(change{Record: r})
}
