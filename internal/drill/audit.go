package drill

import (
	"context"
	"fmt"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

// Report is what a drill found.
type Report struct {
	// OK is false if the gateway paid twice, lost, credited twice or broke an invariant, or if it missed
	// the rewind or would not resume.
	OK   bool   `json:"ok"`
	Seed uint64 `json:"seed"`
	// Database is "sqlite" or "postgres".
	Database string  `json:"database"`
	Nodes    int     `json:"nodes"`
	Gateway  Outcome `json:"gateway"`
	Naive    Outcome `json:"naive"`
	Rewind   Rewind  `json:"rewind"`
	// Violations are those that `pixonce verify` found afterwards.
	Violations []string `json:"violations"`
}

// Outcome is how one client fared. The naive one makes withdrawals only.
type Outcome struct {
	Withdrawals int                   `json:"withdrawals"`
	Deposits    int                   `json:"deposits"`
	Faults      map[sandbox.Fault]int `json:"faults"`
	Kills       int                   `json:"kills"`
	// PaidTwice counts each payment to a payee past the first, or after its operation had failed.
	PaidTwice Harm `json:"paidTwice"`
	// Lost counts operations that vanished, never ended or succeeded unpaid, and Pix never credited.
	Lost Harm `json:"lost"`
	// CreditedTwice counts deposits whose wallet or events show more than was paid.
	CreditedTwice Harm `json:"creditedTwice"`
}

// Harm is how often something went wrong, and with how much money.
type Harm struct {
	Count  int        `json:"count"`
	Amount pix.Amount `json:"amount"`
}

func (h *Harm) add(amount pix.Amount) {
	h.Count++
	h.Amount += amount
}

// evidence is what an order is judged by. Paid comes from the sandbox, and the rest from the gateway.
type evidence struct {
	payments int
	// stored is the status that the gateway gives in the end, if it has the operation.
	stored payment.Status
	// balance is a deposit's wallet, and announced what the events credit to it.
	balance, announced pix.Amount
}

func (out *Outcome) judge(o *order, e evidence) {
	paid := o.amount * pix.Amount(e.payments)
	// The backend cancels a failure that the rewind wiped out.
	agreed := e.stored == o.status || released(e.stored) && released(o.status)
	lost := o.vanished || !o.status.Final() || !agreed || o.status == payment.Succeeded && e.payments == 0
	if o.withdraws() {
		out.Withdrawals++
		if released(o.status) {
			e.payments++ // a business pays again what it is told has failed
		}
		out.countPayments(o, e.payments)
	} else {
		out.Deposits++
		if excess := max(e.balance, e.announced) - paid; excess > 0 {
			out.CreditedTwice.add(excess)
		}
		lost = lost || min(e.balance, e.announced) < paid
	}
	if lost {
		out.Lost.add(o.amount)
	}
}

func (out *Outcome) countPayments(o *order, payments int) {
	for range payments - 1 {
		out.PaidTwice.add(o.amount)
	}
}

// payments counts the sandbox's payouts by payee, and its Pix received by key.
func (b *bank) payments() map[string]int {
	count := map[string]int{}
	for _, m := range b.Books().Movements(0) {
		if m.Direction == books.Out {
			count[m.PixKey]++
		} else {
			count[m.Key]++
		}
	}
	return count
}

func (d *drill) audit(ctx context.Context, s *scratch) (Report, error) {
	report := Report{
		Seed: d.Seed, Database: "sqlite", Nodes: len(d.gateway.nodes), Rewind: d.rewind, Violations: []string{},
		Gateway: Outcome{Faults: d.bank.Injected(), Kills: d.gateway.kills}, Naive: Outcome{Faults: d.naive.bank.Injected()},
	}
	if s.schema != "" {
		report.Database = "postgres"
	}
	// A webhook that is still to be repeated could yet credit twice.
	flushing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := d.bank.Flush(flushing); err != nil {
		return report, fmt.Errorf("the gateway did not take the last webhooks: %w", err)
	}
	err := d.consumer.read(ctx, d.gateway)
	if err != nil {
		return report, err
	}
	payments, naivePayments := d.bank.payments(), d.naive.bank.payments()
	for _, o := range d.orders {
		e := evidence{payments: payments[o.party] + payments[o.id], announced: d.consumer.balances[o.party]}
		if e.stored, e.balance, err = d.stored(ctx, o); err != nil {
			return report, fmt.Errorf("reading an operation back: %w", err)
		}
		report.Gateway.judge(o, e)
		if o.withdraws() {
			report.Naive.Withdrawals++
			report.Naive.countPayments(o, naivePayments[o.party])
		}
	}

	var verdict struct{ Violations []struct{ Message string } }
	if err := d.gateway.run(ctx, &verdict, "verify"); err != nil {
		return report, err
	}
	for _, violation := range verdict.Violations {
		report.Violations = append(report.Violations, violation.Message)
	}
	report.OK = report.passes()
	return report, nil
}

func (r *Report) passes() bool {
	harms := r.Gateway.PaidTwice.Count + r.Gateway.Lost.Count + r.Gateway.CreditedTwice.Count
	return harms == 0 && len(r.Violations) == 0 && r.Rewind.NoticedBy != "" && r.Rewind.Refusal == ""
}

func (d *drill) stored(ctx context.Context, o *order) (payment.Status, pix.Amount, error) {
	op, err := d.gateway.any().Operation(ctx, o.id, 0)
	if payment.CodeOf(err) == payment.NotFound {
		return "", 0, nil
	} else if err != nil || o.withdraws() {
		return op.Status, 0, err
	}
	wallet, err := d.gateway.any().Wallet(ctx, o.party)
	return op.Status, wallet.Available + wallet.Held, err
}
