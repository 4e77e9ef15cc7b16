package console_test

import (
	"net/http"
	"testing"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
)

func TestAnApprovalEndsOnlyTheReasonShown(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		r := newRig(t, database, shortTimeout)
		path, admin, reader := pathOf(r.overdraw("w")), r.signIn(pixonce.RoleAdmin), r.signIn(pixonce.RoleRead)
		reader.get("/").lacks("waiting for approval")
		check(r.Recover(t.Context()))
		r.resume()
		r.waitsAs("w", payment.Unconfirmed)
		reader.get(reader.get("/").find(`href="/console(/operations\?status=approval)"`)).has(path, "Needs approval")
		reader.get(path).has("open before a recovery", "Only an admin").lacks("/approve", "/reject")

		first := admin.get(path)
		admin.submit(first, path+"/approve", "reason", " ").is(http.StatusBadRequest).has("reason: is required")
		admin.submit(first, path+"/approve", "reason", "any", "shown", "").is(http.StatusBadRequest)
		admin.submit(first, path+"/approve", "reason", "owed to "+anasCPF).has("Your approval is recorded").lacks(anasCPF)
		r.waitsAs("w", payment.Overdrawn)
		admin.submit(first, path+"/approve", "reason", "owed to "+anasCPF).has("had already been given")
		admin.submit(first, path+"/approve", "reason", "another tab").is(http.StatusConflict).has("no longer waits", "no longer covers").lacks("another tab")
		admin.submit(first, path+"/reject", "reason", "another tab").is(http.StatusConflict)
		r.waitsAs("w", payment.Overdrawn)
		r.wantPaidOut(3000) // the return

		admin.submit(admin.get(path), path+"/approve", "reason", "we bear it")
		if op := r.settled("w"); op.ApprovedBy != "dora-admin" || r.audited("operation.approve") != 2 {
			t.Errorf("it was approved by %q, and the log has %d approvals", op.ApprovedBy, r.audited("operation.approve"))
		}
		r.wantPaidOut(3000, 10000)
		reader.get(path).has("Began to wait for approval. Its wallet no longer covers it", "dora-admin: we bear it").lacks(anasCPF)
		admin.get("/audit").has("Approved a payout", "overdrawn: we bear it").lacks(anasCPF)
	})
}

func TestRejectingCancelsOnceAndExplainsARefusal(t *testing.T) {
	r := newRig(t, sqlite(t), shortTimeout)
	path, admin := pathOf(r.hold("w", 500, "")), r.signIn(pixonce.RoleAdmin)
	check(r.Recover(t.Context()))
	r.resume()
	r.waitsAs("w", payment.Unconfirmed)
	admin.acceptLanguage = "pt"
	page := admin.get(path)
	admin.submit(page, path+"/reject").is(http.StatusBadRequest).has("Motivo: é obrigatório")
	r.until("the cancel is accepted", func() bool {
		answer := admin.submit(page, path+"/reject", "reason", "já estornado")
		if answer.StatusCode != http.StatusOK {
			answer.is(http.StatusServiceUnavailable).has("ainda pode chegar ao provedor", "já estornado")
		}
		return answer.StatusCode == http.StatusOK
	})
	admin.submit(page, path+"/reject", "reason", "já estornado").has("O pagamento foi cancelado")
	admin.submit(page, path+"/approve", "reason", "outra aba").is(http.StatusConflict)
	if r.settled("w").Status != payment.Cancelled || r.audited("operation.reject") != 1 || r.adapter.Calls(direct.Send) > 0 {
		t.Error("it was sent, or is not in the log once")
	}
}
