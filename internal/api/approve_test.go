package api

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// endRecovery resumes as after a comparison that found nothing.
func (r *rig) endRecovery() {
	r.Helper()
	r.do(&core.Resume{Epoch: must(r.store.Gateway(r.Context())).Epoch, Checks: []payment.ProviderCheck{{Provider: "main"}}})
}

// unconfirmed leaves a withdrawal waiting for approval.
func (r *rig) unconfirmed(id string) {
	r.Helper()
	r.do(core.Pause{})
	r.post("/v1/withdrawals", withdrawal(id)).is(201)
	r.do(core.Recover{})
	r.endRecovery()
	r.until(func() bool {
		return r.post("/v1/operations/"+id+"/ask", "").is(200).operation().Stage == payment.StageApproval
	})
}

func TestApprovalPaysOnceAndIsOnRecord(t *testing.T) {
	r := newRig(t)
	r.unconfirmed("w")
	waiting := list[payment.Operation](r.get("/v1/operations?stage=approval")).Data
	if len(waiting) != 1 || waiting[0].Approval.Reason != payment.Unconfirmed || r.payouts() != 0 {
		t.Fatalf("%+v wait, and %d were paid", waiting, r.payouts())
	}
	for range 2 {
		approved := r.as(access.Admin, "POST /v1/operations/w/approve", `{"reason":"still owed","shown":"unconfirmed"}`).is(200).operation()
		equal(t, "approvedBy", approved.ApprovedBy, "adminr")
		equal(t, "status", r.get("/v1/operations/w?wait=60s").operation().Status, payment.Succeeded)
	}
	equal(t, "payouts", r.payouts(), 1)
	equal(t, "still waiting", len(list[payment.Operation](r.get("/v1/operations?stage=approval")).Data), 0)

	log := slices.DeleteFunc(list[access.AuditEntry](r.as(access.Admin, "GET /v1/audit", "")).Data,
		func(entry access.AuditEntry) bool { return entry.Action != "operation.approve" })
	admin := must(r.keys.Authenticate(t.Context(), r.secrets[access.Admin]))
	if len(log) != 1 || log[0].Who != admin.String() || log[0].Subject != "w" || log[0].Detail != "unconfirmed: still owed" {
		t.Errorf("the audit log has %+v", log)
	}
	for role := range r.secrets {
		timeline := string(r.as(role, "GET /v1/operations/w/timeline", "").is(200).body)
		equal(t, string(role)+" sees the step", strings.Contains(timeline, `"approved"`), true)
		equal(t, string(role)+" sees the reason", strings.Contains(timeline, "still owed"), role == access.Admin)
	}
}

func TestARefusedApprovalChangesNothing(t *testing.T) {
	r := newRig(t)
	r.post("/v1/transfers", transfer("done", "ana", 1)).is(201)
	r.unconfirmed("w")
	approve := func(id, body string, headers ...string) reply {
		return r.as(access.Admin, "POST /v1/operations/"+id+"/approve", body, headers...)
	}
	r.post("/v1/operations/w/approve", `{"reason":"x"}`).refused(403, payment.Forbidden)
	approve("missing", `{"reason":"x"}`).refused(404, payment.NotFound)
	approve("done", `{"reason":"x"}`).refused(409, payment.Conflict)
	approve("w", `{"reason":"x","shown":"overdrawn"}`).refused(409, payment.Conflict)
	approve("w", `{}`).refused(400, payment.InvalidRequest, "reason")
	approve("w", `{"reason":" "}`).refused(400, payment.InvalidRequest, "reason")
	approve("w", `{"reason":"x","shown":"all"}`).refused(400, payment.InvalidRequest, "shown")
	approve("w", `{"reason":"x","by":"bia"}`).refused(400, payment.InvalidRequest, "by")
	approve("w", `{"reason":"x"}`, idempotencyHeader, "other").refused(400, payment.InvalidRequest, idempotencyHeader)
	if op := r.get("/v1/operations/w").operation(); op.Stage != payment.StageApproval || op.ApprovedBy != "" || r.payouts() != 0 {
		t.Errorf("it is %+v, and %d were paid", op, r.payouts())
	}
}

func TestStatusFollowsARecovery(t *testing.T) {
	r := newRig(t)
	status := func() GatewayStatus { return parse[GatewayStatus](r.get("/v1/status").is(200)) }
	if body := string(r.get("/v1/status").body); strings.Contains(body, "recoveryCause") || strings.Contains(body, "waryUntil") {
		t.Errorf("before any recovery it is %s", body)
	}
	r.do(core.Recover{})
	equal(t, "the cause", status().RecoveryCause, payment.RecoveryDeclared)
	r.endRecovery()
	if after := status(); after.Recovering || after.RecoveryCause != "" || time.Until(after.WaryUntil) < 6*24*time.Hour {
		t.Errorf("after it, got %+v", after)
	}
}
