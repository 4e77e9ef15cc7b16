package core

import (
	"encoding/json"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
)

// Public gives the operation as callers see it.
func (op *Operation) Public() payment.Operation {
	public := payment.Operation{
		ExternalID: op.ExternalID, Kind: op.Kind, Status: op.Status, Stage: op.Stage(), Amount: op.Amount,
		PixKey: op.PixKey.Value, PixKeyType: op.PixKey.Type, TaxID: op.TaxID, Description: op.Description,
		PayerUnverified: op.PayerUnverified, ApprovedBy: op.ApprovedBy, Batch: op.Batch, Provider: op.Provider, EndToEndID: op.EndToEndID, OriginalEndToEndID: op.Original,
		BRCode: op.BRCode, ExpiresAt: op.ExpiresAt.UTC(), CreatedAt: op.CreatedAt.UTC(), UpdatedAt: op.UpdatedAt.UTC(),
	}
	if public.Stage == payment.StageApproval {
		public.Approval = &payment.Approval{Reason: op.Awaits}
	}
	if op.Metadata != "" {
		public.Metadata = json.RawMessage(op.Metadata)
	}
	if op.Kind == payment.Transfer {
		public.From, public.To = op.Wallet, op.To
	} else if op.Account != payment.Business {
		public.Wallet = op.Account
	}
	if op.ProviderSeq != 0 {
		public.ProviderKey = op.Key
	}
	if op.Status == payment.Failed {
		public.Failure = &payment.Failure{Code: op.Failure, Message: op.Failure.Message(), ProviderCode: op.ProviderCode}
	}
	return public
}

// Public gives the movement as callers see it.
func (m *Movement) Public() payment.Movement {
	return payment.Movement{
		EndToEndID: m.EndToEndID, Direction: m.Direction, Amount: m.Amount, Wallet: m.Account,
		OriginalEndToEndID: m.Original, Provider: m.Provider, ChargeID: m.ChargeID, Unconfirmed: m.Unconfirmed, MovedAt: m.MovedAt.UTC(),
	}
}

// Public gives the balance as callers see it.
func (a Account) Public() payment.Wallet {
	return payment.Wallet{ID: a.ID, Available: a.Balance - a.Held, Held: a.Held}
}

// Public gives the step as admins see it. Others must not see its Detail.
func (s Step) Public() payment.Step {
	return payment.Step{At: s.At.UTC(), Source: s.Source, Type: s.Type, Call: s.Call, Code: s.Code, Detail: s.Detail}
}

// Public gives the case as admins see it, with its operation and movement if it has them. Others
// must not see its Evidence.
func (c *Case) Public(op *Operation, m *Movement) payment.Case {
	public := payment.Case{
		ID: c.ID.String(), Type: c.Type, Advice: c.Type.Advice(), Actions: c.Type.Actions(), Provider: c.Provider,
		Amount: c.Amount, Evidence: c.Evidence, OpenedAt: c.OpenedAt.UTC(),
	}
	if op != nil {
		public.Operation = new(op.Public())
	}
	if m != nil {
		public.Movement = new(m.Public())
	}
	if c.MovementSeq != 0 && c.Related != uuid.Nil {
		public.RelatedCase, public.Advice = c.Related.String(), payment.AdviceInDrift+public.Advice
	}
	if m != nil && m.Unconfirmed {
		public.Advice = payment.AdviceUnconfirmed + public.Advice
	}
	if c.ResolvedAt != 0 {
		public.Resolution = &payment.Resolution{ResolveRequest: c.Resolution, By: c.ResolvedBy, At: c.ResolvedAt.UTC()}
	}
	return public
}

// Public gives the event, showing its rows as they stood when it happened. If m is a return, original is the
// operation behind the Pix that it sends back, where there is one.
func (e *Event) Public(op *Operation, m *Movement, c *Case, original *Operation) payment.Event {
	owner := op
	if m != nil && m.Original != "" {
		owner = original
	}
	public := payment.Event{ID: e.ID.String(), Type: e.Type, CreatedAt: e.At.UTC(), Effects: e.Entry.effects(owner)}
	if op != nil {
		then := op.Public()
		if e.Status != op.Status {
			then.EndToEndID, then.Failure = "", nil
		}
		if e.Stage != payment.StageApproval {
			then.Approval = nil
		}
		then.Status, then.Stage, then.UpdatedAt = e.Status, e.Stage, public.CreatedAt
		public.Operation = &then
	}
	if m != nil {
		then := m.Public()
		if then.Wallet, then.Amount = e.Account, e.Amount; e.Amount < 0 {
			then.Direction, then.Amount = m.Direction.Opposite(), -e.Amount
		}
		if e.Type == payment.PixUnmatched && e.Entry.To.Account == payment.Suspense {
			then.Direction = payment.In // also where it undoes a payout that was booked there twice
		}
		public.Movement = &then
	}
	if c != nil {
		then := c.Public(nil, nil)
		then.Evidence = ""
		if e.Type == payment.CaseOpened {
			then.Resolution = nil
		}
		public.Case = &then
	}
	return public
}

// effects gives the sides of an entry that a caller keeps a balance for. They are worked out from the
// ledger's own entry, so they cannot disagree with it, and events of any age have them.
func (e Entry) effects(owner *Operation) []payment.Effect {
	var effects []payment.Effect
	for _, effect := range [...]payment.Effect{{Wallet: e.From.Account, Amount: -e.Amount}, {Wallet: e.To.Account, Amount: e.Amount}} {
		if e.Amount == 0 || !isHolder(effect.Wallet) {
			continue
		}
		if owner != nil {
			effect.ExternalID = owner.ExternalID
		}
		effects = append(effects, effect)
	}
	return effects
}
