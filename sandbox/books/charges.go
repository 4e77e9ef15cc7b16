package books

import (
	"cmp"
	"container/heap"
	"fmt"
	"time"

	"github.com/pixonce/pixonce/pix"
)

// DefaultPayer is the CPF that pays when nobody else is named.
const DefaultPayer = "52998224725"

func (b *Books) openCharge(r Record, course Course) (Record, error) {
	// The .invalid domain never resolves, so no bank can pay this code.
	code, err := pix.BRCode{
		URL:    fmt.Sprintf("sandbox.invalid/charges/%d", b.options.FirstSerial+uint64(r.ID)),
		Amount: r.Amount, Name: "pixonce sandbox", City: "BRASILIA",
	}.Encode()
	if err != nil {
		return Record{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	r.State, r.BRCode, r.ExpiresAt = Pending, code, b.now.Add(cmp.Or(r.ExpiresIn, 24*time.Hour))
	if course == Fail {
		return b.fail(r, "")
	}
	return r, b.commit(change{Record: r})
}

// Payment is what a payer sends. A zero Amount is the charge's. An empty Payer is the person that
// the charge names, or else DefaultPayer.
type Payment struct {
	Amount pix.Amount
	Payer  string
}

// PayCharge plays the payer. It takes what a careful client must survive: another amount or payer,
// a second Pix, a Pix after expiry. Only a rejected charge cannot be paid.
func (b *Books) PayCharge(key string, payment Payment) (Movement, error) {
	b.enter()
	defer b.mu.Unlock()
	r, ok := b.latest(Charge, key)
	if !ok {
		return Movement{}, fmt.Errorf("%w: no charge has this key", ErrNotFound)
	}
	if r.State == Failed {
		return Movement{}, fmt.Errorf("%w: the charge was rejected", ErrWrongState)
	}
	return b.receive(r, Payment{Amount: cmp.Or(payment.Amount, r.Amount), Payer: cmp.Or(payment.Payer, r.TaxID)})
}

// ReceivePix books a Pix that answers no charge.
func (b *Books) ReceivePix(payment Payment) (Movement, error) {
	b.enter()
	defer b.mu.Unlock()
	return b.receive(Record{}, payment)
}

func (b *Books) receive(charge Record, payment Payment) (Movement, error) {
	if err := checkAmount(payment.Amount); err != nil {
		return Movement{}, err
	}
	m := b.newMovement(PixReceived, payment.Amount)
	m.EndToEndID, m.Payer = b.newPixID(PixReceived), cmp.Or(payment.Payer, DefaultPayer)
	m.RecordID, m.Key = charge.ID, charge.Key
	if charge.ID != 0 && charge.State != Paid {
		charge.State, charge.EndToEndID, charge.ClosedAt = Paid, m.EndToEndID, b.now
	}
	return m, b.commit(change{Record: charge, Movement: m})
}

// Expire ends an open charge now. Left alone, a charge expires at its deadline.
func (b *Books) Expire(key string) (Record, error) {
	return b.step(Charge, key, Pending, b.expire)
}

func (b *Books) expire(r Record) (Record, error) {
	r.State, r.ClosedAt = Expired, b.now
	if b.now.Before(r.ExpiresAt) {
		r.ExpiresAt = b.now
	}
	return r, b.commit(change{Record: r})
}

func (b *Books) expireDue() {
	for len(b.deadlines) > 0 && !b.deadlines[0].at.After(b.now) {
		if r := b.records[b.deadlines[0].id-1]; r.State == Pending {
			if _, err := b.expire(r); err != nil {
				return // The journal is failing, which the next write reports.
			}
		}
		heap.Pop(&b.deadlines)
	}
}

type deadline struct {
	at time.Time
	id int
}

// deadlines is a heap of charges, the first to expire on top.
type deadlines []deadline

func (d *deadlines) add(r Record) { heap.Push(d, deadline{r.ExpiresAt, r.ID}) }

func (d deadlines) Len() int      { return len(d) }
func (d deadlines) Swap(i, j int) { d[i], d[j] = d[j], d[i] }
func (d deadlines) Less(i, j int) bool {
	return cmp.Or(d[i].at.Compare(d[j].at), d[i].id-d[j].id) < 0
}
func (d *deadlines) Push(x any) { *d = append(*d, x.(deadline)) }
func (d *deadlines) Pop() any {
	*d = (*d)[:len(*d)-1]
	return nil
}
