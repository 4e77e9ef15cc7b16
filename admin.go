package pixonce

import (
	"context"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// Resolve carries out a decision on a case, and records by whom. The same decision again changes nothing.
// See payment.NeedsMayStillPay for a refusal of payment.NotPaid that a person may override.
func (g *Gateway) Resolve(ctx context.Context, caseID string, decision payment.ResolveRequest, by string) (payment.Case, error) {
	resolved, _, err := g.engine.Resolve(ctx, caseID, decision, by)
	if err != nil {
		return resolved, err
	}
	return resolved, g.keys.AuditResolution(ctx, resolved)
}

// Assign books a Pix in payment.Suspense to a wallet, whether or not it has an open case. It gives the case that
// records the decision.
func (g *Gateway) Assign(ctx context.Context, decision payment.AssignRequest, by string) (payment.Case, error) {
	id := core.MovementID{EndToEndID: decision.EndToEndID, Direction: decision.Direction}
	resolved, _, err := g.engine.Assign(ctx, id, decision.Wallet, decision.Reason, by)
	if err != nil {
		return resolved, err
	}
	return resolved, g.keys.AuditResolution(ctx, resolved)
}

// Approve lets a payout that waits at payment.StageApproval go on, and records by whom. To reject one, cancel it.
func (g *Gateway) Approve(ctx context.Context, externalID string, decision payment.ApproveRequest, by string) (payment.Operation, error) {
	approved, ended, err := g.engine.Approve(ctx, externalID, decision, by)
	if err != nil {
		return approved, err
	}
	return approved, g.keys.AuditApproval(ctx, by, approved, ended, decision.Reason)
}

// Pause stops payouts, on every node. Writes are still accepted, and charges and lookups go on.
func (g *Gateway) Pause(ctx context.Context) error {
	return g.administer(ctx, core.Pause{}, "gateway.pause", "")
}

// PauseAll is Pause, and stops charges too: a new deposit gets no BR Code until Resume.
func (g *Gateway) PauseAll(ctx context.Context) error {
	return g.administer(ctx, core.Pause{All: true}, "gateway.pause-all", "")
}

// Recover declares that another tool has rewound the database. No payout is sent until Resume.
func (g *Gateway) Recover(ctx context.Context) error {
	return g.administer(ctx, core.Recover{}, "database.recover", "")
}

// RecoverAsOf is Recover, and dates the rewind. It can move the date back, and never forward.
func (g *Gateway) RecoverAsOf(ctx context.Context, rewoundTo time.Time) error {
	return g.administer(ctx, core.Recover{AsOf: core.TimeOf(rewoundTo)}, "database.recover", rewoundTo.UTC().Format(time.RFC3339))
}

func (g *Gateway) administer(ctx context.Context, command core.Command, action, detail string) error {
	if err := g.engine.Do(ctx, command); err != nil {
		return err
	}
	return g.keys.Audit(ctx, access.Operator, action, "", detail)
}

// Backlog says whether the gateway is sending, and what Resume would do.
type Backlog = payment.Backlog

// Backlog gives what the books know. It asks no provider.
func (g *Gateway) Backlog(ctx context.Context) (Backlog, error) {
	return g.recovery.Backlog(ctx, false)
}

// CheckResume asks the providers and books what they show. It then gives the Backlog, with any Objections
// that Resume would have. nothingLost declares that the recovery's cause was only downtime or a planned move.
func (g *Gateway) CheckResume(ctx context.Context, nothingLost bool) (Backlog, error) {
	return g.recovery.Check(ctx, nothingLost, nil)
}

// Resume ends a pause or a recovery, given the Backlog that was reviewed. In recovery it compares the books with
// every provider, unless CheckResume has just done so. Its error is payment.Conflict if there are objections, or
// if the database has been rewound since.
func (g *Gateway) Resume(ctx context.Context, reviewed Backlog) error {
	_, err := g.recovery.Resume(ctx, reviewed, access.Operator)
	return err
}

// ForceResume is Resume in spite of the Objections that CheckResume gave. The reason goes to the audit log.
func (g *Gateway) ForceResume(ctx context.Context, reviewed Backlog, reason string) error {
	_, err := g.recovery.Force(ctx, reviewed, reason, access.Operator)
	return err
}
