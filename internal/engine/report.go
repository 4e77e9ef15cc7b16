package engine

import (
	"context"
	"errors"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

func (c *committer) report(done *Committed) {
	for _, refusal := range done.Refusals {
		if payment.CodeOf(refusal) == payment.Internal {
			c.log.Error("a command broke an invariant and was dropped", "cause", errors.Unwrap(refusal))
		}
	}
	for _, opened := range done.Changes.Cases.Inserted {
		about := []any{"case", opened.ID, "type", opened.Type, "provider", opened.Provider}
		if opened.OperationSeq != 0 {
			about = append(about, "providerKey", opened.Key)
		}
		c.log.Warn("case opened", about...)
	}
}

// reportRecovery logs each recovery on every node that serves, whichever process noticed it. The one that
// noticed a sign also puts it in the audit log, where it outlasts the next recovery.
func (c *committer) reportRecovery(changes *core.Changes) {
	g := &changes.Gateway
	sign := changes.Noticed != "" && changes.Noticed != payment.RecoveryDeclared
	if g.Recovering && (sign || c.rules.Serves && g.Epoch != c.loggedEpoch) {
		c.log.Warn("in recovery: no payout is sent until `pixonce resume`", "cause", g.Cause, "why", g.Cause.Message(),
			"rewoundTo", g.RewoundTo.UTC(), "mayBeCopy", g.Unclaimed)
	}
	c.loggedEpoch = g.Epoch
	if !sign {
		return
	}
	line := store.AuditLine{At: g.NoticedAt, Who: "pixonce", Action: "database.recover", Subject: string(changes.Noticed),
		Detail: g.RewoundTo.UTC().Format(time.RFC3339)}
	if err := c.store.AppendAudit(context.Background(), line); err != nil {
		c.log.Error("the recovery could not be put in the audit log", "error", err)
	}
}
