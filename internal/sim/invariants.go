package sim

import (
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// tally is what the tables should say, counted apart from the core. With it, the first four
// invariants are checked for the whole database by looking only at what a commit touched.
type tally struct {
	// entered is each account's entries, and held its open withdrawals and refunds.
	entered, held map[string]pix.Amount
	// moved is what came in, less what went out, at each provider.
	moved map[string]pix.Amount
	// reserved is the open refunds of each Pix, and refunded those that succeeded.
	reserved, refunded map[pix.EndToEndID]pix.Amount
	eventIDs           map[uuid.UUID]bool
	// overdrawn is each wallet's payouts that wait for funds, and sunk the wallets that a recovery took below zero.
	overdrawn map[string]pix.Amount
	sunk      map[string]bool
	// servedAt is a serving node's last commit, or the end of a recovery.
	servedAt core.Time
}

func newTally(now core.Time) tally {
	return tally{
		map[string]pix.Amount{}, map[string]pix.Amount{}, map[string]pix.Amount{},
		map[pix.EndToEndID]pix.Amount{}, map[pix.EndToEndID]pix.Amount{}, map[uuid.UUID]bool{},
		map[string]pix.Amount{}, map[string]bool{}, now,
	}
}

func (t tally) clone() tally {
	return tally{
		maps.Clone(t.entered), maps.Clone(t.held), maps.Clone(t.moved), maps.Clone(t.reserved), maps.Clone(t.refunded), maps.Clone(t.eventIDs),
		maps.Clone(t.overdrawn), maps.Clone(t.sunk), t.servedAt,
	}
}

// commit is a batch's changes, with what its rows were before. A new row was the zero value.
type commit struct {
	*core.Changes
	operations    []operationChange
	movements     []movementChange
	wasRecovering bool
}

type operationChange struct {
	*core.Operation
	wasStatus              payment.Status
	wasKind                payment.Kind
	wasNamed, wasOverdrawn bool
}

type movementChange struct {
	*core.Movement
	wasAccount string
}

func (d *database) describe(changes *core.Changes) *commit {
	c := &commit{Changes: changes, wasRecovering: d.gateway.Recovering, operations: make([]operationChange, 0, changes.Operations.Len())}
	for op := range changes.Operations.All() {
		change := operationChange{Operation: op}
		if was := row(d.operations, op.Seq); was != nil {
			change.wasStatus, change.wasKind, change.wasNamed = was.Status, was.Kind, was.EndToEndID != ""
			change.wasOverdrawn = was.Overdrawn
		}
		c.operations = append(c.operations, change)
	}
	for m := range changes.Movements.All() {
		change := movementChange{Movement: m}
		if was := row(d.movements, m.Seq); was != nil {
			change.wasAccount = was.Account
		}
		c.movements = append(c.movements, change)
	}
	return c
}

func paysOut(kind payment.Kind) bool { return kind == payment.Withdrawal || kind == payment.Refund }

func released(status payment.Status) bool {
	return status == payment.Failed || status == payment.Cancelled
}

func inward(id pix.EndToEndID) core.MovementID {
	return core.MovementID{EndToEndID: id, Direction: payment.In}
}

func outward(id pix.EndToEndID) core.MovementID {
	return core.MovementID{EndToEndID: id, Direction: payment.Out}
}

func signed(direction payment.Direction, amount pix.Amount) pix.Amount {
	if direction == payment.Out {
		return -amount
	}
	return amount
}

// entering is 1 for a condition that has become true, -1 for one that has ceased to be, or else 0.
func entering(was, is bool) pix.Amount {
	switch {
	case was == is:
		return 0
	case is:
		return 1
	}
	return -1
}

// check runs after the commit has been written.
func (d *database) check(c *commit) {
	d.checkEntries(c)
	d.checkHolds(c)
	d.checkBookings(c)
	d.checkRefunds(c)
	d.checkEvents(c)
	d.noteService(c)
}

func (d *database) noteService(c *commit) {
	g := &c.Gateway
	if g.ServedAt == g.CommittedAt || c.wasRecovering && !g.Recovering {
		d.tally.servedAt = g.CommittedAt
	}
	if g.Recovering && !c.wasRecovering {
		clear(d.tally.sunk)
	}
	for i := range c.Events {
		entry := &c.Events[i].Entry
		if g.Recovering && entry.From.Balance < 0 {
			d.tally.sunk[entry.From.Account] = true
		}
		if entry.To.Balance >= 0 {
			delete(d.tally.sunk, entry.To.Account)
		}
	}
}

// checkEntries is invariant 1. An entry has one amount for both sides, so entries sum to zero if
// each balance equals its entries.
func (d *database) checkEntries(c *commit) {
	enter := func(side core.Side, amount pix.Amount) {
		if d.tally.entered[side.Account] += amount; side.Balance != d.tally.entered[side.Account] {
			fail("invariant 1: an entry leaves %s at %d, and its entries sum to %d", side.Account, side.Balance, d.tally.entered[side.Account])
		}
	}
	balanced := func(id string) {
		if balance, entered := d.accounts[id].Balance, d.tally.entered[id]; balance != entered {
			fail("invariant 1: %s has a balance of %d, and its entries sum to %d", id, balance, entered)
		}
	}
	for i := range c.Events {
		entry := &c.Events[i].Entry
		enter(entry.From, -entry.Amount)
		enter(entry.To, entry.Amount)
	}
	for i := range c.Events {
		balanced(c.Events[i].Entry.From.Account)
		balanced(c.Events[i].Entry.To.Account)
	}
	for account := range c.Accounts.All() {
		balanced(account.ID)
	}
}

// checkHolds is invariant 2.
func (d *database) checkHolds(c *commit) {
	covered := func(id string) {
		if held, open := d.accounts[id].Held, d.tally.held[id]; held != open {
			fail("invariant 2: %s holds %d, and its open operations come to %d", id, held, open)
		}
		if counted, waiting := d.accounts[id].Overdrawn, d.tally.overdrawn[id]; counted != waiting {
			fail("invariant 2: %s counts %d as overdrawn, and its payouts that are come to %d", id, counted, waiting)
		}
	}
	for _, op := range c.operations {
		if paysOut(op.Kind) {
			d.tally.overdrawn[op.Account] += op.Amount * entering(op.wasOverdrawn, op.Overdrawn)
			d.tally.held[op.Account] += op.Amount * entering(op.wasStatus == payment.Pending, op.Status == payment.Pending)
		}
	}
	for _, op := range c.operations {
		covered(op.Account)
	}
	for account := range c.Accounts.All() {
		covered(account.ID)
	}
}

// checkFunds fails if a new operation overdraws its wallet. Only one that a provider already has may.
func (w *world) checkFunds(c *commit) {
	for _, op := range c.Operations.Inserted {
		account := w.db.accounts[op.Account]
		if op.Kind == payment.Deposit || released(op.Status) || !payment.IsWallet(op.Account) || account.Balance >= account.Held {
			continue
		}
		forced := slices.ContainsFunc(c.movements, func(m movementChange) bool {
			return m.Direction == payment.Out && m.Account == op.Account && m.wasAccount != m.Account
		})
		taken := slices.ContainsFunc(c.Operations.Inserted, func(other *core.Operation) bool {
			return other.Account == op.Account && paysOut(other.Kind) && len(w.records(w.byKey[other.Key])) > 0
		})
		if !forced && !taken {
			fail("%s overdraws %s, which has %d and holds %d", op.Key, op.Account, account.Balance, account.Held)
		}
	}
}

// checkBookings is the first half of invariant 3: a provider's account has each movement once, and
// each withdrawal that succeeded before the provider named its Pix.
func (d *database) checkBookings(c *commit) {
	for _, m := range c.Movements.Inserted {
		d.tally.moved[m.Provider] += signed(m.Direction, m.Amount)
	}
	for _, op := range c.operations {
		if op.Kind == payment.Withdrawal {
			was, is := op.wasStatus == payment.Succeeded && !op.wasNamed, op.Status == payment.Succeeded && op.EndToEndID == ""
			d.tally.moved[op.Provider] -= op.Amount * entering(was, is)
		}
	}
	for i := range d.providers {
		name := d.providers[i].Name
		if booked, moved := -d.accounts[payment.ProviderAccount(name)].Balance, d.tally.moved[name]; booked != moved {
			fail("invariant 3: %d is booked through provider %s, and its movements come to %d", booked, name, moved)
		}
	}
}

// checkRefunds is the second half of invariant 3.
func (d *database) checkRefunds(c *commit) {
	for _, op := range c.operations {
		if op.Kind == payment.Refund {
			d.tally.reserved[op.Original] += op.Amount * entering(op.wasStatus == payment.Pending, op.Status == payment.Pending)
			d.tally.refunded[op.Original] += op.Amount * entering(op.wasStatus == payment.Succeeded, op.Status == payment.Succeeded)
		}
	}
	for _, op := range c.operations {
		if op.Kind != payment.Refund || op.Preempted {
			continue
		}
		original, reserved, refunded := d.movement(inward(op.Original)), d.tally.reserved[op.Original], d.tally.refunded[op.Original]
		if original.Reserved != reserved {
			fail("invariant 2: %d of %s is reserved, and its open refunds come to %d", original.Reserved, op.Original, reserved)
		}
		if refunded > original.Amount {
			fail("invariant 3: %s is %d, and %d of it was refunded", op.Original, original.Amount, refunded)
		}
	}
}

// checkCover requires the funds for a payout that is about to be sent, unless a person has let it overdraw.
func (d *database) checkCover(op *core.Operation) {
	account := d.accounts[op.Account]
	if payment.IsWallet(op.Account) && !op.OverdraftApproved && (op.Overdrawn || account.Balance < account.Held-account.Overdrawn) {
		fail("%s is sent, and its wallet does not cover it: %+v", op.Key, account)
	}
	if op.Kind == payment.Refund {
		d.checkRefundSend(op.Original)
	}
}

// checkRefundSend counts open refunds too. After a restore they may exceed their Pix, but none may be sent then.
func (d *database) checkRefundSend(id pix.EndToEndID) {
	if whole, refunded, open := d.movement(inward(id)).Amount, d.tally.refunded[id], d.tally.reserved[id]; refunded+open > whole {
		fail("invariant 3: a refund of %s is sent, which is %d, with %d refunded and %d open", id, whole, refunded, open)
	}
}
