package pixonce

import (
	"context"
	"fmt"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Resolve carries out a decision on a case, and records by whom. The same decision again changes nothing.
func (g *Gateway) Resolve(ctx context.Context, caseID string, decision payment.ResolveRequest, by string) (payment.Case, error) {
	resolved, _, err := g.engine.Resolve(ctx, caseID, decision, by)
	if err != nil {
		return resolved, err
	}
	return resolved, g.keys.AuditResolution(ctx, resolved)
}

// Pause stops all sending, on every node. Writes are still accepted, and lookups go on.
func (g *Gateway) Pause(ctx context.Context) error {
	return g.administer(ctx, core.Pause{}, "gateway.pause", "")
}

// Recover declares that another tool has rewound the database. Nothing is sent until Resume. Call it on
// a gateway from Attach, before any is opened on that database.
func (g *Gateway) Recover(ctx context.Context) error {
	return g.administer(ctx, core.Recover{}, "database.recover", "")
}

// Resume ends a pause or a recovery, given the Backlog that was reviewed. It refuses if the database
// has been rewound since.
func (g *Gateway) Resume(ctx context.Context, reviewed Backlog) error {
	return g.administer(ctx, core.Resume{Epoch: reviewed.Epoch}, "gateway.resume", fmt.Sprintf("%d payments, %s", reviewed.Count, reviewed.Total))
}

func (g *Gateway) administer(ctx context.Context, command core.Command, action, detail string) error {
	if err := g.engine.Do(ctx, command); err != nil {
		return err
	}
	return g.keys.Audit(ctx, access.Operator, action, "", detail)
}

// Backlog is what Resume would let out.
type Backlog struct {
	Paused     bool `json:"paused"`
	Recovering bool `json:"recovering"`
	// Epoch counts the database's restores, and RewoundTo is the last moment that the latest one kept.
	Epoch     int64     `json:"epoch"`
	RewoundTo time.Time `json:"rewoundTo,omitzero"`
	// Count and Total cover the open withdrawals and refunds that the provider is not known to have.
	// In recovery they fall as lookups find what it has already paid.
	Count int        `json:"count"`
	Total pix.Amount `json:"total"`
	// Sample holds the newest few.
	Sample []payment.Operation `json:"sample"`
}

// Backlog reports whether the gateway is sending, and what waits to be sent.
func (g *Gateway) Backlog(ctx context.Context) (Backlog, error) {
	const sampleSize = 10
	state, err := g.engine.Store().Gateway(ctx)
	if err != nil {
		return Backlog{}, err
	}
	all, newest, err := g.engine.Store().Unsent(ctx, sampleSize)
	if err != nil {
		return Backlog{}, err
	}
	backlog := Backlog{
		Paused: state.Paused, Recovering: state.Recovering, Epoch: state.Epoch,
		Count: int(all.Count), Total: all.Total, Sample: make([]payment.Operation, len(newest)),
	}
	if state.Recovering {
		backlog.RewoundTo = state.RewoundTo.UTC()
	}
	for i := range newest {
		backlog.Sample[i] = newest[i].Public()
	}
	return backlog, nil
}
