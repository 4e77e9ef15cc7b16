package metrics

import (
	"cmp"
	"context"

	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
)

// queues part operations by how long they may fairly stay open: a charge waits for its payer, and a
// batch's row for those before it.
var queues = [...]struct {
	name    string
	kind    payment.Kind
	inBatch bool
}{
	{"withdrawal", payment.Withdrawal, false},
	{"refund", payment.Refund, false},
	{"deposit", payment.Deposit, false},
	{"batch", payment.Withdrawal, true},
}

// searchStride keeps each query short behind a backlog, so that a scrape which times out loses little.
const searchStride = 1 << 17

func (s *Scraper) readGateway(ctx context.Context, g gauges) error {
	gateway, err := s.Engine.Store().Gateway(ctx)
	if err != nil {
		return err
	}
	g.set("pixonce_paused", "1 while an admin has stopped payouts.", is(gateway.Paused))
	g.set("pixonce_charges_paused", "1 while an admin has stopped charges too.", is(gateway.ChargesPaused))
	g.set("pixonce_recovering", "1 from a sign that the database may lack history until an admin resumes.", is(gateway.Recovering))
	awaiting, err := s.Engine.Store().CountAwaitingApproval(ctx)
	if err != nil {
		return err
	}
	g.set("pixonce_operations_awaiting_approval", "Payouts that wait for an admin's approval.", float64(awaiting))

	// No operation becomes pending again, so each search goes on from where the last one ended.
	if s.epoch != gateway.Epoch {
		s.epoch, s.searched = gateway.Epoch, [len(queues)]int64{}
	}
	oldest := g.by("pixonce_oldest_open_operation_seconds", "Age of the oldest pending operation, or 0. One that awaits approval counts.", "queue")
	for i, queue := range queues {
		var seq int64
		var created core.Time
		for end := gateway.LastOperation + 1; seq == 0 && s.searched[i] < end; {
			before := min(s.searched[i]+searchStride, end)
			if seq, created, err = s.Engine.Store().OldestPending(ctx, queue.kind, queue.inBatch, s.searched[i], before); err != nil {
				return err
			}
			s.searched[i] = cmp.Or(seq, before)
		}
		oldest.WithLabelValues(queue.name).Set(age(created.UTC()))
	}
	return nil
}

func (s *Scraper) readProviders(ctx context.Context, g gauges) error {
	rows, err := s.Engine.Store().Providers(ctx)
	open := g.by("pixonce_open_operations", "Pending operations.", "provider")
	starved := g.by("pixonce_operations_awaiting_balance", "Pending operations that wait for the provider account to be topped up.", "provider")
	failing := g.by("pixonce_provider_failing_seconds", "How long calls to the provider have been failing, or 0.", "provider")
	for _, row := range rows {
		if policy := s.Engine.Rules().Serving(row.Account); policy != nil {
			open.WithLabelValues(policy.Name).Set(float64(row.OpenOperations))
			starved.WithLabelValues(policy.Name).Set(float64(row.Starved))
			failing.WithLabelValues(policy.Name).Set(age(row.FailingSince.UTC()))
		}
	}
	return err
}

func (s *Scraper) readCases(ctx context.Context, g gauges) error {
	counts, err := s.Engine.Store().CountOpenCases(ctx)
	if err != nil {
		return err
	}
	open := g.by("pixonce_open_cases", "Cases that wait for a person.", "type")
	for _, kind := range payment.CaseTypes() {
		open.WithLabelValues(string(kind)).Set(float64(counts[kind]))
	}
	return nil
}

func (s *Scraper) readBatches(ctx context.Context, g gauges) error {
	open, err := s.Batches.Open(ctx)
	if err != nil {
		return err
	}
	states := g.by("pixonce_open_batches", "Batches with rows that have not ended.", "state")
	running, waiting, held := states.WithLabelValues("running"), states.WithLabelValues("waiting"), states.WithLabelValues("held")
	for _, batch := range open {
		switch {
		case batch.State == payment.BatchHeld:
			held.Inc()
		case batch.Waiting != "":
			waiting.Inc()
		default:
			running.Inc()
		}
	}
	return nil
}

func (s *Scraper) readSubscribers(ctx context.Context, g gauges) error {
	subscribers, err := s.Pusher.Status(ctx)
	backlog := g.by("pixonce_subscriber_backlog_events", "Events that lie after the subscriber's cursor.", "subscriber")
	lag := g.by("pixonce_subscriber_lag_seconds", "Age of the oldest event after the subscriber's cursor, or 0.", "subscriber")
	failed := g.by("pixonce_subscriber_failed_events", "Events that the subscriber has not accepted.", "subscriber", "state")
	for _, status := range subscribers {
		backlog.WithLabelValues(status.Name).Set(float64(status.Backlog))
		lag.WithLabelValues(status.Name).Set(age(status.BacklogSince))
		failed.WithLabelValues(status.Name, "retrying").Set(float64(status.Retrying))
		failed.WithLabelValues(status.Name, "given_up").Set(float64(status.GivenUp))
	}
	return err
}

func (s *Scraper) readReconciliations(ctx context.Context, g gauges) error {
	// Providers take turns, so a few rounds of reports hold the latest of each that is still reconciled.
	const rounds = 4
	providers := s.Engine.Rules().Providers
	reports, err := reconcile.Reports(ctx, s.Engine.Store(), payment.Paging{Limit: min(rounds*len(providers), payment.DefaultPageSize)})
	if err != nil {
		return err
	}
	at := g.by("pixonce_last_reconciliation_timestamp_seconds", "When the provider's latest reconciliation ended; 0 if it has no recent one.", "provider")
	complete := g.by("pixonce_last_reconciliation_complete", "1 if that reconciliation compared all that it meant to.", "provider")
	differences := g.by("pixonce_last_reconciliation_differences", "Differences that were open at that reconciliation.", "provider")
	for _, policy := range providers {
		at.WithLabelValues(policy.Name).Set(0)
		for _, report := range reports.Data {
			if report.Provider == policy.Name {
				at.WithLabelValues(policy.Name).Set(float64(report.FinishedAt.Unix()))
				complete.WithLabelValues(policy.Name).Set(is(report.Complete))
				differences.WithLabelValues(policy.Name).Set(float64(report.DifferenceCount))
				break
			}
		}
	}
	return nil
}

// readNode needs no database.
func (s *Scraper) readNode(g gauges) {
	if s.LogBytes != nil {
		g.set("pixonce_sqlite_wal_bytes", "The size of the write-ahead log, which grows behind a long read.", float64(s.LogBytes()))
	}
	used := g.by("pixonce_memory_budget_used_ratio", "How much of each share of memory requests hold, from 0 to 1.", "share")
	for name, share := range map[string]*budget.Budget{
		"callers": budget.Callers, "bulk": budget.Bulk, "replies": budget.Replies,
		"strangers": budget.Strangers, "headers": budget.Headers,
	} {
		used.WithLabelValues(name).Set(float64(share.Used()) / float64(share.Size()))
	}
}
