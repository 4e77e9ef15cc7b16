package books

import (
	"cmp"
	"fmt"

	"github.com/pixonce/pixonce/pix"
)

// PortalPayout books a payout that someone made on the provider's site, with no key.
func (b *Books) PortalPayout(amount pix.Amount, pixKey string) (Movement, error) {
	b.enter()
	defer b.mu.Unlock()
	order := Order{Kind: Payout, Amount: amount, PixKey: pixKey}
	if err := b.validate(order, Pay); err != nil {
		return Movement{}, err
	}
	if _, err := b.create(order, Pay); err != nil {
		return Movement{}, err
	}
	return b.movements[len(b.movements)-1], nil
}

// Return sends back part of a Pix without the client asking: a payout comes back, or a Pix received
// is taken away, even below a zero balance. A zero amount is all that is left of it.
func (b *Books) Return(original pix.EndToEndID, amount pix.Amount) (Movement, error) {
	b.enter()
	defer b.mu.Unlock()
	from, back := PixReceived, ReturnSent
	if id := b.byPixID[original]; id != 0 && b.movements[id-1].Type == PixSent {
		from, back = PixSent, ReturnReceived
	}
	_, left, err := b.returnable(original, from, cmp.Or(amount, 1))
	if err != nil {
		return Movement{}, err
	}
	m := b.newMovement(back, cmp.Or(amount, left))
	m.EndToEndID, m.Original = b.newPixID(back), original
	return b.book(m)
}

// returnable finds a Pix of the given type that has at least amount left, pending refunds counted.
func (b *Books) returnable(id pix.EndToEndID, t MovementType, amount pix.Amount) (Movement, pix.Amount, error) {
	at := b.byPixID[id]
	if at == 0 || b.movements[at-1].Type != t {
		return Movement{}, 0, fmt.Errorf("%w: the Pix to send back was %w", ErrInvalid, ErrNotFound)
	}
	original := b.movements[at-1]
	left := original.Amount
	for _, part := range b.returns[id] {
		left -= b.movements[part-1].Amount
	}
	for _, refund := range b.refunds[id] {
		left -= b.records[refund-1].reserves()
	}
	if amount > left {
		return original, left, fmt.Errorf("%w: only %d centavos of the Pix are left to send back", ErrInvalid, int64(left))
	}
	return original, left, nil
}

// ChargeFee takes a fee from the account. It shows in the balance, and in no list of Pix or webhook.
func (b *Books) ChargeFee(amount pix.Amount) (Movement, error) { return b.adjust(Fee, amount) }

// TopUp adds money to the account. Like a fee, it shows only in the balance.
func (b *Books) TopUp(amount pix.Amount) (Movement, error) { return b.adjust(TopUp, amount) }

func (b *Books) adjust(t MovementType, amount pix.Amount) (Movement, error) {
	b.enter()
	defer b.mu.Unlock()
	return b.book(b.newMovement(t, amount))
}

func (b *Books) book(m Movement) (Movement, error) {
	if err := checkAmount(m.Amount); err != nil {
		return Movement{}, err
	}
	return m, b.commit(change{Movement: m})
}
