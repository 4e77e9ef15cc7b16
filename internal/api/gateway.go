package api

import (
	"context"
	"net/http"
	"reflect"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// healthTimeout is how long a write may take before the gateway counts as unable to write.
const healthTimeout = 3 * time.Second

// GatewayStatus says whether money is moving.
type GatewayStatus struct {
	Version    string `json:"version" doc:"The build that answered."`
	Sandbox    bool   `json:"sandbox" doc:"The database is for the built-in sandbox, and holds no real money."`
	Paused     bool   `json:"paused" doc:"An admin has stopped payouts. Writes are still accepted."`
	Recovering bool   `json:"recovering" doc:"The database may lack part of its history, and no payout is sent until an admin resumes."`

	ChargesPaused bool        `json:"chargesPaused" doc:"An admin has stopped charges too, so new deposits get no brCode."`
	Suspense      *pix.Amount `json:"suspense,omitempty" doc:"The net centavos in @suspense, with or without a case. Absent if nothing is there."`

	RecoveryCause payment.RecoveryCause `json:"recoveryCause,omitempty" doc:"The sign that started the recovery. Set only while it lasts."`
	WaryUntil     time.Time             `json:"waryUntil,omitzero" doc:"Set while a database that is new, or has ended a recovery, asks the providers about each payout before it sends, refuses or cancels it."`

	Providers []ProviderStatus `json:"providers" doc:"The configured providers. The first is the default."`
}

// ProviderStatus is what is open at one provider.
type ProviderStatus struct {
	Name            string     `json:"name" doc:"Its name in the configuration."`
	OpenOperations  int64      `json:"openOperations" doc:"How many operations are PENDING."`
	OpenIn          pix.Amount `json:"openIn" doc:"The total of pending deposits, in centavos."`
	OpenOut         pix.Amount `json:"openOut" doc:"The total of pending withdrawals and refunds, in centavos."`
	AwaitingBalance int64      `json:"awaitingBalance" doc:"How many of them wait for the account to be topped up."`
	FailingSince    time.Time  `json:"failingSince,omitzero" doc:"Set while calls to it fail."`
}

func (s *server) gatewayRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/v1/status", role: access.Read, handle: s.status,
		id: "getStatus", tag: "Gateway", summary: "See whether money is moving",
		description: "Whether sending is stopped, and what is open at each provider.",
		reply:       reflect.TypeFor[GatewayStatus](),
	}, {
		method: http.MethodGet, path: "/v1/audit", role: access.Admin,
		id: "listAudit", tag: "Gateway", summary: "List what admins did",
		description: "Newest first.",
		query:       pagingParameters, reply: reflect.TypeFor[payment.Page[access.AuditEntry]](),
		handle: paged(func(c *call, paging payment.Paging) (payment.Page[access.AuditEntry], error) {
			return s.Keys.AuditLog(c.Context(), paging)
		}),
	}, {
		method: http.MethodGet, path: "/healthz", open: true, handle: s.health,
		id: "getHealth", tag: "Gateway", summary: "Check that the gateway can write",
		description: "200 if the database has taken a write within the last second. A provider's outage does not count.",
		reply:       reflect.TypeFor[Acknowledgement](),
	}, {
		method: http.MethodGet, path: "/openapi.json", open: true,
		id: "getOpenAPI", tag: "Gateway", summary: "Get this document",
		description: "OpenAPI 3.1.",
		reply:       reflect.TypeFor[map[string]any](),
		handle: func(*call) (any, error) {
			document, err := s.document()
			return encoded(document), err
		},
	}}
}

func (s *server) health(c *call) (any, error) {
	_, err, _ := s.healthChecks.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Context()), healthTimeout)
		defer cancel()
		return nil, s.Engine.Healthy(ctx)
	})
	return acknowledged, err
}

func (s *server) status(c *call) (any, error) {
	gateway, err := s.Engine.Store().Gateway(c.Context())
	if err != nil {
		return nil, engine.Unanswered(err)
	}
	rows, err := s.Engine.Store().Providers(c.Context())
	if err != nil {
		return nil, engine.Unanswered(err)
	}
	status := GatewayStatus{
		Version: s.Version, Sandbox: gateway.Mode == core.ModeSandbox, Paused: gateway.Paused, Recovering: gateway.Recovering,
		ChargesPaused: gateway.ChargesPaused, Providers: []ProviderStatus{},
	}
	if status.Suspense, err = s.Engine.Store().Suspense(c.Context()); err != nil {
		return nil, engine.Unanswered(err)
	}
	if gateway.Recovering {
		status.RecoveryCause = gateway.Cause
	}
	if until := gateway.WaryUntil().UTC(); until.After(time.Now()) {
		status.WaryUntil = until
	}
	for _, policy := range s.Engine.Rules().Providers {
		for _, row := range rows {
			if row.Account == policy.Account {
				status.Providers = append(status.Providers, ProviderStatus{
					Name: policy.Name, OpenOperations: row.OpenOperations, OpenIn: row.OpenIn, OpenOut: row.OpenOut,
					AwaitingBalance: row.Starved, FailingSince: row.FailingSince.UTC(),
				})
			}
		}
	}
	return status, nil
}
