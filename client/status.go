package client

import (
	"context"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Status says whether money is moving.
type Status struct {
	Version string `json:"version"`
	// Sandbox is set when the gateway holds no real money.
	Sandbox bool `json:"sandbox"`
	// While the gateway is Paused or Recovering it accepts writes, and sends no payout.
	Paused     bool `json:"paused"`
	Recovering bool `json:"recovering"`
	// ChargesPaused is set while a pause stops charges too.
	ChargesPaused bool `json:"chargesPaused"`
	// Suspense is the net amount in payment.Suspense, or nil if nothing is there.
	Suspense *pix.Amount `json:"suspense,omitempty"`
	// RecoveryCause is set while it is Recovering.
	RecoveryCause payment.RecoveryCause `json:"recoveryCause,omitempty"`
	// WaryUntil is set while a database that is new, or has ended a recovery, asks about each payout before it acts.
	WaryUntil time.Time        `json:"waryUntil,omitzero"`
	Providers []ProviderStatus `json:"providers"`
}

// ProviderStatus is what is open at one provider.
type ProviderStatus struct {
	Name           string     `json:"name"`
	OpenOperations int64      `json:"openOperations"`
	OpenIn         pix.Amount `json:"openIn"`
	OpenOut        pix.Amount `json:"openOut"`
	// AwaitingBalance counts the operations that wait for the account to be topped up.
	AwaitingBalance int64 `json:"awaitingBalance"`
	// FailingSince is set while calls to it fail.
	FailingSince time.Time `json:"failingSince,omitzero"`
}

// AuditEntry is one thing that an admin did.
type AuditEntry struct {
	At      time.Time `json:"at"`
	Who     string    `json:"who"`
	Action  string    `json:"action"`
	Subject string    `json:"subject,omitempty"`
	Detail  string    `json:"detail,omitempty"`
}

// Status says whether sending is stopped, and what is open at each provider.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return get(ctx, c, request{path: "/v1/status"}, func(status Status) bool { return status.Providers != nil })
}

// Audit lists what admins did, newest first. It needs an admin's key.
func (c *Client) Audit(ctx context.Context, paging payment.Paging) (payment.Page[AuditEntry], error) {
	return list[AuditEntry](ctx, c, request{path: "/v1/audit"}, paging)
}

// Healthy returns nil if the gateway can write. It makes one try.
func (c *Client) Healthy(ctx context.Context) error {
	once := *c
	once.retryFor = -1
	_, err := get(ctx, &once, request{path: "/healthz"}, func(reply struct{ Status string }) bool { return reply.Status == "ok" })
	return err
}
