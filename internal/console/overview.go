package console

import (
	"context"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

const (
	chartDays = 30
	// glance is how many rows each of the overview's lists shows.
	glance = 5
)

type overview struct {
	Today, Period  core.Day
	Chart          chart
	Open           openTotals
	Waiting        []payment.Operation
	Cases          []payment.Case
	Providers      []providerHealth
	AwaitsApproval bool
	// Suspense is nil if nothing is there.
	Suspense *pix.Amount
	// WaryUntil is zero unless the database is wary.
	WaryUntil time.Time
}

type openTotals struct {
	Count   int64
	In, Out pix.Amount
}

type providerHealth struct {
	core.Provider
	Health badge
	// Reconciled is its last report, if that is among the recent ones.
	Reconciled *reconcile.Report
}

func (c *console) overview(v *visit) error {
	ctx := v.Context()
	var o overview
	providers, err := c.store.Providers(ctx)
	if err != nil {
		return err
	}
	for _, p := range providers {
		o.Open = openTotals{o.Open.Count + p.OpenOperations, o.Open.In + p.OpenIn, o.Open.Out + p.OpenOut}
		if c.Engine.Rules().Serving(p.Account) != nil {
			o.Providers = append(o.Providers, providerHealth{Provider: p, Health: v.health(p)})
		}
	}
	days, err := c.recentDays(ctx, providers)
	if err != nil {
		return err
	}
	o.Today, o.Chart = days[chartDays-1], v.drawChart(days)
	for _, day := range days {
		addDay(&o.Period, day)
	}
	waiting, err := c.store.LongestWaiting(ctx, glance)
	if err != nil {
		return err
	}
	o.Waiting = public(waiting)
	if o.AwaitsApproval, err = c.awaitsApproval(ctx); err != nil {
		return err
	}
	gateway, err := c.store.Gateway(ctx)
	if err != nil {
		return err
	} else if until := gateway.WaryUntil().UTC(); !gateway.Recovering && until.After(time.Now()) {
		o.WaryUntil = until
	}
	if o.Cases, _, err = c.store.OpenCases(ctx, 0, glance); err != nil {
		return err
	}
	if o.Suspense, err = c.store.Suspense(ctx); err != nil {
		return err
	}
	if err := c.addReports(ctx, &o); err != nil {
		return err
	}
	return c.render(v, page{name: "overview", section: "overview", title: v.say("nav.overview"), data: o})
}

// addReports gives each provider its last report, with the suspense of now: money may have gone there since.
func (c *console) addReports(ctx context.Context, o *overview) error {
	const reportsPerProvider = 10
	reports, err := reconcile.Reports(ctx, c.store, payment.Paging{Limit: max(reportsPerProvider*len(o.Providers), 1)})
	for i, p := range o.Providers {
		if at := slices.IndexFunc(reports.Data, func(r reconcile.Report) bool { return r.Provider == p.Name }); at >= 0 {
			reports.Data[at].Suspense = o.Suspense
			o.Providers[i].Reconciled = &reports.Data[at]
		}
	}
	return err
}

func (c *console) awaitsApproval(ctx context.Context) (bool, error) {
	found, err := c.Engine.Operations(ctx, payment.Filter{Stage: payment.StageApproval}, payment.Paging{Limit: 1})
	return len(found.Data) > 0, err
}

func (l language) health(p core.Provider) badge {
	switch {
	case p.FailingSince != 0:
		return badge{l.say("overview.failing", l.age(p.FailingSince.UTC())), bad}
	case p.Starved > 0:
		return badge{l.say("overview.starved"), warn}
	default:
		return badge{l.say("overview.healthy"), good}
	}
}

// recentDays adds up all providers for each day of the chart. The last is today.
func (c *console) recentDays(ctx context.Context, providers []core.Provider) ([]core.Day, error) {
	today := core.TimeOf(time.Now()).Day()
	first := today - chartDays + 1
	days := make([]core.Day, chartDays)
	for i := range days {
		days[i].Number = first + int64(i)
	}
	for _, p := range providers {
		totals, err := c.store.DayTotals(ctx, p.Seq, first, today)
		if err != nil {
			return nil, err
		}
		for _, day := range totals {
			addDay(&days[day.Number-first], day)
		}
	}
	return days, nil
}

func addDay(sum *core.Day, day core.Day) {
	sum.In, sum.InCount = sum.In+day.In, sum.InCount+day.InCount
	sum.Out, sum.OutCount = sum.Out+day.Out, sum.OutCount+day.OutCount
}

func public(stored []core.Operation) []payment.Operation {
	operations := make([]payment.Operation, len(stored))
	for i := range stored {
		operations[i] = stored[i].Public()
	}
	return operations
}
