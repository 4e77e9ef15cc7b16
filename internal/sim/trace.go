package sim

import (
	"fmt"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/provider"
)

// traceCommit names an operation by its key and a movement by its id on every line, so that grep
// gives the story of either.
func (w *world) traceCommit(c *core.Changes) {
	if w.Trace == nil {
		return
	}
	w.tracef("commit %d", w.commits)
	if g := &c.Gateway; g.Recovery != w.db.gateway.Recovery {
		w.tracef("  recovering=%t epoch=%d noticed=%q proof=%q from=%s", g.Recovering, g.Epoch, c.Noticed, g.Proof, g.RewoundTo.Sub(start))
	}
	for op := range c.Operations.All() {
		var steps []string
		for _, step := range c.Steps {
			if step.OperationSeq == op.Seq {
				steps = append(steps, fmt.Sprintf("%s:%s#%d", step.Source, step.Type, step.Call))
			}
		}
		w.tracef("  operation %d %s %s %d %s %s%s %s%s at=%s doubts=%d acknowledged=%t lost=%t unasked=%t %v", op.Seq, op.Key, op.Kind, op.Amount, op.Account,
			op.Original, op.EndToEndID, op.Status, "/"+string(op.Stage())+string(op.Failure), op.Provider, op.InDoubt, op.Acknowledged, op.LostSince != 0, op.Unasked, steps)
	}
	for m := range c.Movements.All() {
		w.tracef("  movement %d %s %s %d original=%q key=%s operation=%d %s parked=%t reserved=%d",
			m.Seq, m.EndToEndID, m.Direction, m.Amount, m.Original, m.Key, m.OperationSeq, m.Account, m.Parked, m.Reserved)
	}
	for opened := range c.Cases.All() {
		w.tracef("  case %d %s %s %s %s", opened.Seq, opened.Type, opened.Key, opened.EndToEndID, opened.Resolution.Action)
	}
	for _, e := range c.Events {
		w.tracef("  event %d %s %s operation=%d movement=%d %s %d", e.Seq, e.ID, e.Type, e.OperationSeq, e.MovementSeq, e.Account, e.Amount)
	}
}

var (
	outcomeWords = map[provider.Outcome]string{
		provider.Unclear: "unclear", provider.Found: "found", provider.NoSuchKey: "no such key", provider.Duplicate: "duplicate",
		provider.Refused: "refused", provider.NoBalance: "no balance", provider.Unavailable: "unavailable",
		provider.NotSent: "not sent", provider.Unreadable: "unreadable", provider.Mentioned: "mentioned",
	}
	stateWords = map[provider.State]string{
		provider.InProgress: "in progress", provider.Paid: "paid", provider.Failed: "failed", provider.Expired: "expired", provider.Draft: "draft",
	}
)

func show(seen provider.Observation) string {
	text := outcomeWords[seen.Outcome]
	if r := seen.Record; r != nil {
		text += fmt.Sprintf(" %s %s %d %s", r.Kind, stateWords[r.State], r.Amount, r.EndToEndID)
	}
	for _, m := range seen.Movements {
		text += fmt.Sprintf(" [%s %s %d %s]", m.EndToEndID, m.Direction, m.Amount, m.Original)
	}
	return text
}
