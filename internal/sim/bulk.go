package sim

import (
	"fmt"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// bulk is a payout file, which finance keeps beside its result.
type bulk struct {
	name string
	rows []*request
	// giving is set while finance is cancelling its failed rows, to give it again.
	giving bool
}

// storedBulk is what the database holds of a batch. A rewind takes it back with the rest.
type storedBulk struct {
	epoch                     int64
	askFirst, inRecovery, fed bool
}

func (w *world) newBulk() {
	b := &bulk{name: fmt.Sprint("payroll-", len(w.bulks))}
	for range min(1+w.IntN(6), w.Operations-len(w.requests)) {
		row := payment.WithdrawalRequest{ExternalID: w.newID(), Amount: w.amount(), PixKey: payee, Wallet: w.wallet()}
		r := w.newRequest(must(w.secret.Withdrawal(row)))
		r.bulk, r.bySupport, b.rows = b, false, append(b.rows, r)
	}
	w.bulks = append(w.bulks, b)
	w.give(b, true)
}

// give stores a batch with the confirmations that it needs, or lets a held one go on.
func (w *world) give(b *bulk, neverGiven bool) {
	g := &w.db.gateway
	afterRestore := g.Recovering || g.Loss.ResumedAt != 0
	stored, known := w.db.bulks[b.name]
	if known && !g.HoldsBatch(stored.epoch) {
		return
	}
	w.reach(financeGivesAgain, !neverGiven)
	w.db.bulks[b.name] = storedBulk{epoch: g.Epoch, askFirst: afterRestore, inRecovery: g.Recovering || afterRestore && !neverGiven}
}

// giveAgain first cancels the rows that the result file shows as not paid.
func (w *world) giveAgain(b *bulk) {
	era, left, open := w.era, 1, false
	cancelled := func() {
		if left--; left > 0 || w.era != era {
			return // after another rewind, finance starts again
		}
		b.giving = false
		w.give(b, false)
	}
	for _, r := range b.rows {
		if op := w.db.operation(r.Key); op != nil && op.Status.Final() {
			continue
		}
		open = true
		if r.answered = false; released(r.told) {
			left++
			w.cancelReleased(r, cancelled)
		}
	}
	if open {
		b.giving = true
		cancelled()
	}
}

// feedBulks is the gateway's own feeder. It knows nothing of what finance was told, and it leaves it to the
// core to refuse a batch that a rewind holds.
func (w *world) feedBulks() {
	for _, b := range w.bulks {
		for _, r := range b.rows {
			r.answered = r.answered || w.db.operation(r.Key) != nil && w.db.operation(r.Key).Status.Final()
		}
		stored, known := w.db.bulks[b.name]
		if !known || stored.fed && b.answered() {
			continue
		}
		fed := true
		for _, r := range b.rows {
			if !r.answered || w.db.operation(r.Key) == nil {
				fed = false
				w.feedRow(r, stored)
			}
		}
		stored.fed = fed
		w.db.bulks[b.name] = stored
	}
}

func (b *bulk) answered() bool {
	for _, r := range b.rows {
		if !r.answered {
			return false
		}
	}
	return true
}

func (w *world) feedRow(r *request, stored storedBulk) {
	if r.feeding {
		return
	}
	r.feeding = true
	w.inquire(func() core.Inquirer {
		if _, known := w.db.bulks[r.bulk.name]; !known && w.databaseLost {
			r.feeding = false
			return nil // the feeder went with its database
		}
		return &core.Create{Identity: r.Identity, Content: r.content,
			Batch: r.bulk.name, BatchEpoch: stored.epoch, AskFirst: stored.askFirst, GivenInRecovery: stored.inRecovery}
	}, func(_ core.Inquirer, refusal error) {
		w.after(10*time.Second, func() { r.feeding = false })
		switch {
		case refusal == nil:
			r.answered = true
		case refusal == core.ErrBatchHeld: //nolint:errorlint // the core wraps nothing
			w.reached[bulkHeld]++
			if w.lostFrom == 0 && w.catchingUp == 0 && !r.bulk.giving || w.healed && !r.bulk.giving && w.catchingUp == 0 {
				w.giveAgain(r.bulk) // finance sees that it is held
			}
		case payment.CodeOf(refusal) != payment.Unavailable:
			fail("row %s was refused: %v", r.Key, refusal)
		case !w.db.gateway.Recovering && w.chance(0.2):
			w.tryCancel(r) // its wallet lacks the funds, and it would make the batch wait for ever
		}
	})
}
