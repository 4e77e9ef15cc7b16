package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pixonce/pixonce/internal/backup"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// large compares a database that holds many operations with one that holds few.
func large(ctx context.Context, l *lab) (results, error) {
	r := results{}
	for _, s := range []setup{sqlite, postgres} {
		if !l.wants(s.name()) {
			continue
		}
		_, err := l.try(ctx, s.entrant(), func(full *trial) (float64, error) {
			sample, err := fill(ctx, full, l.stored)
			if err != nil {
				return 0, err
			}
			size, err := bytesStored(ctx, full.contender.(*gateways).config.Database)
			if r.set("bytes for each operation", s.name(), float64(size)/float64(l.stored+wallets)); err != nil {
				return 0, err
			}
			return l.try(ctx, s.entrant(), func(small *trial) (float64, error) {
				few, err := fill(ctx, small, 1000)
				if err != nil {
					return 0, err
				}
				sized := []sizedTrial{{small, few, s.name() + " small"}, {full, sample, s.name() + " large"}}
				if err := errors.Join(l.compareRates(ctx, r, sized), timeReads(ctx, r, sized[0]), timeReads(ctx, r, sized[1])); err != nil {
					return 0, err
				}
				return 0, payDuringVerify(ctx, r, sized[1])
			})
		})
		if err != nil {
			return r, err
		}
	}
	return r, nil
}

type sizedTrial struct {
	*trial
	// sample is some of its operations, from all ages.
	sample []item
	name   string
}

// fill stores settled withdrawals and deposits, half of each, through the product's own batch function.
func fill(ctx context.Context, t *trial, n int) (sample []item, err error) {
	const chunk = 10_000
	g := t.contender.(*gateways)
	rules := inside.Of(g.nodes[0]).Engine.Rules()
	db, err := store.Open(ctx, g.config.Database, store.Options{})
	if err = errors.Join(err, g.stop()); err != nil {
		return nil, err
	}
	defer db.Close()
	for done := 0; done < n; done += chunk {
		items, _ := newItems(min(chunk, n-done))
		claim := &core.Claim{Provider: "main", Limit: len(items)}
		var creates, answers []core.Command
		for i, it := range items {
			id, amount := it.ID.String(), pix.Amount(it.Amount)
			create, err := db.Secret().Withdrawal(payment.WithdrawalRequest{ExternalID: id, Amount: amount, PixKey: it.PixKey, Wallet: it.Wallet})
			if t.want.Balance -= it.Amount; i%2 == 1 {
				create, err = db.Secret().Deposit(payment.DepositRequest{ExternalID: id, Amount: amount, Wallet: it.Wallet})
				t.want.Balance += 2 * it.Amount
			}
			if err != nil {
				return nil, err
			}
			creates = append(creates, create)
		}
		if _, err := engine.Commit(ctx, db, rules, 0, append(creates, claim)); err != nil {
			return nil, err
		}
		for i := range claim.Calls {
			answers = append(answers, paid(&claim.Calls[i], items[i].EndToEndID)...)
		}
		if _, err := engine.Commit(ctx, db, rules, 0, answers); err != nil {
			return nil, err
		}
		t.want.Settled += len(items)
		if sample = append(sample, items[0]); done%500_000 == 0 {
			progress("stored %d of %d", done, n)
		}
	}
	return sample, g.start(ctx, 1)
}

// paid gives the evidence that settles a call: a reply, and for a charge a webhook after it.
func paid(call *core.Call, id pix.EndToEndID) []core.Command {
	if call.Order.Kind == payment.Withdrawal {
		return []core.Command{call.Result(provider.Observation{Outcome: provider.Found, Record: &provider.Record{State: provider.Paid, EndToEndID: id}})}
	}
	return []core.Command{
		call.Result(provider.Observation{Outcome: provider.Found, Record: &provider.Record{BRCode: brCode}}),
		&core.Observe{Provider: "main", Source: payment.FromWebhook, Observations: []provider.Observation{{Outcome: provider.Found, Key: call.Order.Key, Proven: true,
			Movements: []provider.Movement{{EndToEndID: id, Direction: payment.In, Amount: call.Order.Amount}}}}},
	}
}

func bytesStored(ctx context.Context, database string) (size int64, err error) {
	if !store.IsPostgres(database) {
		file, err := os.Stat(database)
		if err != nil {
			return 0, err
		}
		return file.Size(), nil
	}
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	// The vacuum that the fill has earned would otherwise run during whichever measurement came next.
	if _, err := conn.Exec(ctx, "VACUUM ANALYZE"); err != nil {
		return 0, err
	}
	err = conn.QueryRow(ctx, "SELECT pg_database_size(current_database())").Scan(&size)
	return size, err
}

func (l *lab) compareRates(ctx context.Context, r results, trials []sizedTrial) error {
	// Long enough to take in the checkpoints that a large index makes costly.
	const n = 60_000
	for title, work := range map[string]workload{"large withdrawals": withdrawals, "large credits": coldCredits} {
		rates := map[string][]float64{}
		for range l.rounds {
			for _, t := range trials {
				rate, err := t.rate(ctx, work, min(n, l.stored))
				if err != nil {
					return err
				}
				progress("%s: %s %.0f", title, t.name, rate)
				rates[t.name] = append(rates[t.name], rate)
			}
		}
		for name, values := range rates {
			r.set(title, name, median(values))
		}
	}
	return nil
}

// timeReads gives the median time of everything else that users call.
func timeReads(ctx context.Context, r results, t sizedTrial) error {
	g := t.contender.(*gateways)
	some := func() item { return t.sample[rand.IntN(len(t.sample))] }
	list := func(f payment.Filter) error { return errorOf(g.node().Operations(ctx, f, payment.Paging{})) }
	type read struct {
		times int
		do    func() error
	}
	reads := map[string]read{
		"start-up":             {5, func() error { return g.restart(ctx) }},
		"one operation":        {200, func() error { return errorOf(g.node().Operation(ctx, some().ID.String(), 0)) }},
		"a timeline":           {200, func() error { return errorOf(g.node().Timeline(ctx, some().ID.String(), payment.Paging{})) }},
		"a statement":          {50, func() error { return errorOf(g.node().Entries(ctx, some().Wallet, payment.Paging{})) }},
		"list, newest":         {50, func() error { return list(payment.Filter{}) }},
		"list, by wallet":      {20, func() error { return list(payment.Filter{Wallet: some().Wallet}) }},
		"list, by unknown key": {20, func() error { return list(payment.Filter{Party: "nobody@example.com"}) }},
		"list, by rare status": {20, func() error { return list(payment.Filter{Status: payment.Failed}) }},
		"list, by rare kind":   {20, func() error { return list(payment.Filter{Kind: payment.Refund}) }},
		"feed, 1,000 events":   {20, func() error { return errorOf(g.node().Events(ctx, payment.Paging{Limit: 1000}, 0)) }},
		"verify":               {1, func() error { return t.check(ctx) }},
	}
	if database := g.config.Database; !store.IsPostgres(database) {
		reads["backup"] = read{1, func() error {
			return errors.Join(backup.Copy(ctx, database, database+".copy"), os.Remove(database+".copy"))
		}}
	}
	for _, name := range slices.Sorted(maps.Keys(reads)) {
		took := make([]float64, reads[name].times)
		for i := range took {
			began := time.Now()
			if err := reads[name].do(); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			took[i] = time.Since(began).Seconds() * 1000
		}
		progress("%s: %s %.2f ms", name, t.name, median(took))
		r.set("ms for "+name, t.name, median(took))
	}
	return nil
}

// payDuringVerify offers withdrawals to a quiet database, and then beside verify for as long as that took alone.
func payDuringVerify(ctx context.Context, r results, t sizedTrial) error {
	const rate, quietSpan = 1000, 10 * time.Second
	alone, err := t.offer(ctx, rate, quietSpan)
	if err != nil {
		return err
	}
	verified := make(chan error)
	go func() { verified <- errorOf(t.contender.(*gateways).reader.Verify(ctx)) }()
	beside, err := t.offer(ctx, rate, time.Duration(r["ms for verify"][t.name])*time.Millisecond)
	r.set("p99 ms at 1,000 a second", t.name, alone)
	r.set("p99 ms at 1,000 a second, during verify", t.name, beside)
	return errors.Join(err, <-verified)
}

func errorOf[T any](_ T, err error) error { return err }
