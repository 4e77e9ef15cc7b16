package core

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// MovementID identifies a real transfer. The provider is no part of it, so that renaming one cannot
// credit twice.
type MovementID struct {
	EndToEndID pix.EndToEndID
	Direction  payment.Direction
}

// Movement is a stored Pix, or return of one.
type Movement struct {
	Seq int64
	MovementID
	Amount pix.Amount
	// Original is set on a return.
	Original    pix.EndToEndID
	ProviderSeq int64
	Provider    string
	// Counterparty is the payer's tax id, or the payee's key, where the provider showed it.
	Counterparty string
	// ChargeID is the provider's id for the charge that it paid, if no deposit took it as it arrived.
	ChargeID string
	MovedAt  Time

	// Key is the provider key that it came under, and OperationSeq that key's operation. A movement
	// with the first and not the second is a stray, which a later create adopts.
	Key          uuid.UUID
	OperationSeq int64
	// Account holds it now.
	Account string
	// Reserved is the sum of our open refunds of it.
	Reserved pix.Amount
	// Parked marks a return that waits in suspense for its original, or for a refund to claim it.
	Parked bool
	// Unconfirmed marks money in that only a webhook with a shared secret has announced.
	Unconfirmed bool
	// Placement is the case that asks where it belongs, if one was opened.
	Placement payment.CaseType
	// TookKeyID is set once an event other than a wallet's own payout has reported it under its key's id.
	TookKeyID bool
}

// Day is one Brasília day's totals at a provider account.
type Day struct {
	Number, ProviderSeq int64
	In, Out             pix.Amount
	InCount, OutCount   int64
}

func (id MovementID) subject() string { return string(id.EndToEndID) + "/" + string(id.Direction) }

// OriginalID names the Pix that a return sends back.
func (m *Movement) OriginalID() MovementID { return MovementID{m.Original, m.Direction.Opposite()} }

// foreign reports whether a movement is another system's, or older than the database: nobody was asked about it.
func (m *Movement) foreign() bool {
	return m.Account == payment.Suspense && m.OperationSeq == 0 && m.Placement == ""
}

func (m *Movement) keyed() bool { return m.Key != uuid.Nil }

// makes reports whether such an operation could be behind a movement. Some providers show a refund
// without the Pix that it returns.
func (c *Content) makes(m *Movement) bool {
	switch c.Kind {
	case payment.Deposit:
		return m.Direction == payment.In && m.Original == ""
	case payment.Withdrawal, payment.Refund:
		return m.Direction == payment.Out && (m.Original == "" || m.Original == c.Original)
	default:
		return c.Kind == "" // an id that was only cancelled could have been of any kind
	}
}

func (m *Movement) unmatchedCase() payment.CaseType {
	if m.Direction == payment.In {
		return payment.CaseUnmatchedPix
	}
	return payment.CaseUnmatchedPayout
}

func (b *Batch) movement(id pix.EndToEndID, direction payment.Direction) *Movement {
	b.returns.get(id) // a movement loads together with its returns
	return b.movements.peek(MovementID{id, direction})
}

func (b *Batch) insertMovement(seen Movement) *Movement {
	seen.Seq, seen.MovedAt = next(&b.gateway.LastMovement), cmp.Or(seen.MovedAt, b.now)
	m := b.movements.insert(seen.MovementID, &seen)
	b.indexMovement(m)
	return m
}

func (b *Batch) indexMovement(m *Movement) {
	if m.Original != "" {
		b.returns.add(m.Original, m)
	}
	if m.keyed() && m.OperationSeq == 0 {
		b.strays.add(m.Key, m)
	}
}

// setOriginal notes that a movement which was first shown as a plain Pix is a return.
func (b *Batch) setOriginal(m *Movement, original pix.EndToEndID) {
	if m.Original == "" && original != "" {
		m.Original = original
		b.returns.add(original, m)
	}
}

// straysFor gives the movements under a key that have no operation, that the provider has confirmed, and
// that one with this content could have made.
func (b *Batch) straysFor(key uuid.UUID, content *Content) []*Movement {
	var strays []*Movement
	for _, m := range b.strays.get(key) {
		if m.OperationSeq == 0 && !m.Unconfirmed && content.makes(m) {
			strays = append(strays, m)
		}
	}
	return strays
}

func (b *Batch) operationOf(m *Movement) *Operation {
	if m.OperationSeq == 0 {
		return nil
	}
	return b.operation(m.Key)
}

func (e *evidence) movement(seen provider.Movement) Movement {
	return Movement{
		MovementID: MovementID{seen.EndToEndID, seen.Direction}, Amount: seen.Amount, Original: seen.Original,
		ProviderSeq: e.at.row.Seq, Provider: e.at.Name, Counterparty: clip(string(seen.Payer), maxCode), MovedAt: TimeOf(seen.At), Key: e.Key,
		ChargeID: clip(seen.ChargeID, maxChargeID), Unconfirmed: e.unproven() && seen.Direction == payment.In,
	}
}

// payout is the movement that a paid record stands for. The operation fills what the record omits.
func (e *evidence) payout(op *Operation) Movement {
	r := e.Record
	m := e.movement(provider.Movement{EndToEndID: r.EndToEndID, Direction: payment.Out, Amount: r.Amount, Original: r.Original, At: r.At})
	m.Counterparty = clip(r.PixKey, maxStepDetail)
	if op != nil && cmp.Or(r.Kind, op.Kind) == op.Kind {
		m.Amount, m.Original = cmp.Or(m.Amount, op.Amount), cmp.Or(m.Original, op.Original)
	}
	return m
}

// describe writes an observation out as a case's evidence.
func describe(seen provider.Observation) string {
	text := seen.Detail
	if r := seen.Record; r != nil {
		text += fmt.Sprintf("\nrecord %s: %s %s, %s, payee %q, endToEndId %q", seen.Key, r.Kind, stateSteps[r.State], r.Amount, r.PixKey, r.EndToEndID)
	}
	for _, m := range seen.Movements {
		text += fmt.Sprintf("\nmovement %q %s, %s", m.EndToEndID, m.Direction, m.Amount)
	}
	return clip(strings.TrimSpace(text), maxEvidence)
}
