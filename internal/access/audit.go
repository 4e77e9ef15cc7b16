package access

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

// Operator stands, in the audit log, for whoever acts on the database itself and so needs no key.
const Operator = "operator"

// AuditEntry is one thing that an admin did.
type AuditEntry struct {
	At time.Time `json:"at"`
	// Who is a Principal's String, or Operator.
	Who string `json:"who"`
	// Action is a noun and a verb, such as "case.resolve".
	Action  string `json:"action"`
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// Audit records an admin's action, even if the request that made it has since been given up.
// Create and Revoke record their own.
func (k *Keyring) Audit(ctx context.Context, who, action, subject, detail string) error {
	return record(ctx, k.store.AppendAudit, auditLine(who, action, subject, detail))
}

// AuditResolution records who resolved a case, and does nothing if that is recorded already.
func (k *Keyring) AuditResolution(ctx context.Context, resolved payment.Case) error {
	r := resolved.Resolution
	decision := strings.TrimSpace(string(r.Action) + " " + string(r.EndToEndID) + r.Wallet)
	return record(ctx, k.store.AppendAuditOnce, auditLine(r.By, "case.resolve", resolved.ID, decision+": "+r.Reason))
}

// AuditApproval records an approval that ended a reason to wait. A repeat, which ends none, adds no line.
func (k *Keyring) AuditApproval(ctx context.Context, who string, approved payment.Operation, ended payment.ApprovalReason, why string) error {
	if ended == "" {
		return nil
	}
	return k.Audit(ctx, who, "operation.approve", approved.ExternalID, string(ended)+": "+why)
}

func record(ctx context.Context, write func(context.Context, store.AuditLine) error, line store.AuditLine) error {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	return engine.Unanswered(write(ctx, line))
}

// AuditLog lists the audit log, newest first.
func (k *Keyring) AuditLog(ctx context.Context, paging payment.Paging) (payment.Page[AuditEntry], error) {
	return engine.Paged(paging, func(before int64, limit int) (entries []AuditEntry, next int64, err error) {
		lines, err := k.store.AuditLines(ctx, cmp.Or(before, math.MaxInt64), limit)
		for _, l := range lines {
			entries, next = append(entries, AuditEntry{l.At.UTC(), l.Who, l.Action, l.Subject, l.Detail}), l.Seq
		}
		if next == 1 {
			next = 0
		}
		return entries, next, err
	})
}
