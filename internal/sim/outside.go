package sim

import (
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// This file plays everyone else who moves money at the provider.

const (
	customer = "11144477735"
	stranger = books.DefaultPayer
	payee    = "seller@example.com"
)

// invitePayers lets a payer at each charge whose BR Code the gateway has just learnt.
func (w *world) invitePayers(c *commit) {
	for _, op := range c.operations {
		if op.BRCode == "" {
			continue
		}
		if r := w.byKey[op.Key]; !r.invited {
			r.invited, r.site = true, w.sites[op.ProviderSeq-1]
			life := time.Duration(op.ExpiresIn) * time.Second
			for again := w.chance(0.9); again; again = r.disorderly && w.chance(0.4) {
				w.after(pick(w, life/8, life/2, 2*life), func() { r.site.pay(r) })
			}
		}
	}
}

func (s *site) pay(r *request) {
	if s.healed || released(r.told) || r.forged {
		return
	}
	var paid books.Payment
	switch choice := s.IntN(5); {
	case !r.disorderly:
	case choice == 0:
		paid.Amount = r.content.Amount + 1
	case choice == 1:
		paid.Payer = stranger
	case choice == 2:
		_, _ = s.books.Fail(books.Charge, r.Key.String(), "") // only an open charge can be rejected
	}
	if m, err := s.books.PayCharge(r.Key.String(), paid); err == nil {
		s.tracef("%s: %s pays %d to charge %s", s.Name, m.EndToEndID, m.Amount, r.Key)
	}
	s.announce()
}

// moveUnasked makes a Pix with no charge, a payout from the portal, or a return of a recent Pix.
func (s *site) moveUnasked() {
	if s.healed || len(s.requests) >= s.Operations || s.db.gateway.Recovering && s.chance(0.9) {
		return
	}
	var m books.Movement
	switch choice := s.IntN(6); {
	case choice == 0:
		m = must(s.books.ReceivePix(books.Payment{Amount: s.amount()}))
	case choice == 1:
		m = must(s.books.PortalPayout(s.amount(), payee))
	case s.judged > 0:
		original := s.books.Movements(s.judged - 1 - s.IntN(min(s.judged, pick(s.world, 3, 50))))[0]
		// The books refuse to return a return, or more than is left.
		m, _ = s.books.Return(original.EndToEndID, pick(s.world, 0, s.partOf(original.Amount)))
	}
	if m.ID != 0 {
		s.tracef("%s: %s %s of %d, original %q", s.Name, m.Type, m.EndToEndID, m.Amount, m.Original)
	}
	s.announce()
}

func movementID(m books.Movement) core.MovementID {
	return core.MovementID{EndToEndID: m.EndToEndID, Direction: payment.Direction(m.Direction)}
}

// usurp pays something else under a withdrawal's key, as an earlier integration might have.
func (s *site) usurp(r *request) {
	order := books.Order{Kind: books.Payout, Key: r.Key.String(), Amount: r.content.Amount, PixKey: payee}
	if s.chance(0.5) {
		order.Amount++
	} else {
		order.PixKey = "other@example.com"
	}
	r.usurped = true
	must(s.books.Place(order, books.Pay))
	s.announce()
}

// sendDirectly sends a withdrawal under its id, as the caller did before it moved in.
func (s *site) sendDirectly(r *request) {
	s.bySpelling[r.ExternalID], r.bySupport = r, false
	order := books.Order{Kind: books.Payout, Key: r.ExternalID, Amount: r.content.Amount, PixKey: payee}
	must(s.books.Place(order, pick(s.world, books.Pay, books.Pay, books.Hold, books.Fail)))
	s.announce()
}

// amount draws from few values, so that different operations often look alike.
func (w *world) amount() pix.Amount { return pix.Amount(100 * (1 + w.IntN(20))) }

func (w *world) partOf(whole pix.Amount) pix.Amount { return max(whole/pix.Amount(1+w.IntN(4)), 1) }

// wallets are the accounts that requests name. None means payment.Business.
var wallets = []string{"ana", "", "bia", "caio", "davi", "eva"}

func (w *world) wallet() string { return wallets[w.IntN(w.wallets)] }

func holder(wallet string) string {
	if wallet == "" {
		return payment.Business
	}
	return wallet
}
