package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pixonce/pixonce/payment"
)

// clockSkew allows for a provider's clock, when it dates a movement.
const clockSkew = time.Minute

// Resume ends a pause or a recovery.
type Resume struct {
	// Epoch is the one that the admin was shown, so that a resume cannot end a later recovery unseen.
	Epoch int64
	// NothingLost declares that there was only downtime, or a planned move.
	NothingLost bool
	// Checks are the comparisons with the providers that were made in this recovery.
	Checks []payment.ProviderCheck
	// ComparedAt is when they began.
	ComparedAt Time
	// Overridden are the objections that an admin has seen, and forces the resume in spite of.
	Overridden []payment.Objection

	// Objections are all that there were, overridden or not.
	Objections []payment.Objection
}

func (*Resume) prefetch(*Batch) {}

func (c *Resume) decide(b *Batch) error {
	g := &b.gateway
	c.Objections = nil
	if c.Epoch != g.Epoch {
		return payment.Errorf(payment.Conflict, "the database has entered recovery since you looked; review what is waiting, and resume again")
	}
	if g.Recovering {
		if err := c.collectObjections(b); err != nil {
			return err
		}
		c.endRecovery(b)
	}
	g.Paused, g.ChargesPaused = false, false
	return nil
}

func (c *Resume) collectObjections(b *Batch) error {
	c.Objections = slices.Concat(c.comparedTooSoon(b), c.uncheckedAccounts(b), b.unexplainedPayouts(), b.sunkWallets())
	refused := slices.ContainsFunc(c.Objections, c.stands)
	if proof := b.gateway.Proof; c.NothingLost && proof != "" {
		refused = true
		c.Objections = slices.Insert(c.Objections, 0, payment.Objection{Reason: payment.RewindProven, Evidence: proof,
			Message: "Something was lost: " + proof.Message() + ". Resume without declaring that nothing was."})
	}
	if !refused {
		return nil
	}
	messages := make([]string, len(c.Objections))
	for i, objection := range c.Objections {
		messages[i] = objection.Message
	}
	return payment.Errorf(payment.Conflict, "the recovery cannot end yet. %s", strings.Join(messages, " "))
}

// stands reports whether an objection is other, or greater, than any that was overridden.
func (c *Resume) stands(objection payment.Objection) bool {
	return !slices.ContainsFunc(c.Overridden, func(seen payment.Objection) bool {
		return seen.Reason == objection.Reason && seen.Provider == objection.Provider && seen.Amount >= objection.Amount
	})
}

func (c *Resume) endRecovery(b *Batch) {
	g := &b.gateway
	suspects := b.suspects()
	g.Recovering, g.Unclaimed = false, false
	g.Excused = int64(b.now - g.ServedAt) // if no node is serving, its downtime so far is accounted for
	if c.NothingLost {
		g.RewoundTo = g.Loss.From
		b.newEpoch()
	} else {
		g.Loss = g.Loss.followedBy(g.Recovery, b.now)
	}

	// These returns waited for refunds that nobody has repeated. Their wallets pay before anything else leaves.
	// After complete lists, one that still has no key is no refund of ours.
	listed := !slices.ContainsFunc(c.Checks, func(check payment.ProviderCheck) bool { return check.Incomplete != "" })
	for _, r := range suspects {
		if r.Parked && b.fitsOriginal(r) && (r.keyed() || listed && !b.mayBeOpenRefund(r)) {
			b.followOriginal(r, b.originalOf(r))
		}
	}
	for _, r := range b.parkedInRecovery() {
		b.linkReturns(b.originalOf(r))
	}
}

// parkedInRecovery gives the returns that were first seen in the recovery and still wait, whatever their dates.
func (b *Batch) parkedInRecovery() (parked []*Movement) {
	for m := range b.movements.all() {
		if m.Parked && m.Direction == payment.Out && m.Seq > b.gateway.MovementsKept {
			parked = append(parked, m)
		}
	}
	slices.SortFunc(parked, func(x, y *Movement) int { return cmp.Compare(x.Seq, y.Seq) })
	return parked
}

// CompareAfter is the earliest that a resume's comparison may begin. An earlier one could miss a forgotten send
// that is still on its way, and its wallet could then spend the same money again.
func (r Rules) CompareAfter(g *Gateway, nothingLost bool) Time {
	if nothingLost || !g.Recovering || !r.guards(g) {
		return 0
	}
	return r.LandedAt(g)
}

func (c *Resume) comparedTooSoon(b *Batch) []payment.Objection {
	if c.ComparedAt >= b.rules.CompareAfter(&b.gateway, c.NothingLost) {
		return nil
	}
	return []payment.Objection{{Reason: payment.CheckIncomplete,
		Message: "The comparison began while a request from before the recovery could still arrive. Try again."}}
}

// uncheckedAccounts objects to each account that was in use since the rewind, and was not found in order.
func (c *Resume) uncheckedAccounts(b *Batch) (objections []payment.Objection) {
	rows := slices.SortedFunc(b.providers.all(), func(x, y *Provider) int { return cmp.Compare(x.Seq, y.Seq) })
	for _, row := range rows {
		if row.RetiredAt != 0 && row.RetiredAt <= b.gateway.RewoundTo {
			continue
		}
		policy := b.rules.Serving(row.Account)
		i := slices.IndexFunc(c.Checks, func(check payment.ProviderCheck) bool { return policy != nil && check.Provider == policy.Name })
		switch {
		case i >= 0:
			objections = append(objections, c.objectionsTo(b, &c.Checks[i])...)
		case b.gateway.Mode == ModeSandbox:
			// Only its own server can reach the built-in sandbox, and no real money is at stake.
		default:
			objections = append(objections, payment.Objection{Reason: payment.AccountNotChecked, Provider: row.Name,
				Message: fmt.Sprintf("The account %q was in use, and was not compared with the books. Resume with a config that has it.", row.Name)})
		}
	}
	return objections
}

func (c *Resume) objectionsTo(b *Batch, check *payment.ProviderCheck) (objections []payment.Objection) {
	name := check.Provider
	if check.Blind && b.gateway.RewoundTo < b.gateway.CreatedAt && !c.NothingLost {
		objections = append(objections, payment.Objection{Reason: payment.CheckIncomplete, Provider: name,
			Message: fmt.Sprintf("The rewind is older than this database, and %q has no lists, so nothing shows what it has paid. "+
				"Have your backend repeat all its requests, then force the resume.", name)})
	}
	if check.Incomplete != "" {
		objections = append(objections, payment.Objection{Reason: payment.CheckIncomplete, Provider: name,
			Message: fmt.Sprintf("The comparison with %q is incomplete: %s. Try again when it answers.", name, check.Incomplete)})
	}
	if check.UnknownInProgress > 0 {
		objections = append(objections, payment.Objection{Reason: payment.PayoutInProgress, Provider: name, Amount: check.UnknownInProgress,
			Message: fmt.Sprintf("%q is paying out %s that no operation asked for. Have your backend repeat its requests.", name, check.UnknownInProgress)})
	}
	if check.Shortfall > 0 {
		objections = append(objections, payment.Objection{Reason: payment.BalanceShort, Provider: name, Amount: check.Shortfall,
			Message: fmt.Sprintf("%q holds %s less than the books explain. Have your backend repeat its requests.", name, check.Shortfall)})
	}
	return objections
}

// suspects gives, oldest first, the money that has left since the rewind and is still in suspense. It has the
// wallets that are below zero loaded too.
func (b *Batch) suspects() []*Movement {
	g := &b.gateway
	if !b.suspectsAsked {
		b.suspectsAsked, b.suspectsSince = true, g.RewoundTo.Add(-clockSkew)
	}
	var suspects []*Movement
	for m := range b.movements.all() {
		foundSince := m.Seq > g.MovementsKept && m.MovedAt >= g.RewoundTo.Add(-clockSkew)
		if m.Unplaced() && (foundSince || m.MovedAt > g.RewoundTo) {
			suspects = append(suspects, m)
		}
	}
	slices.SortFunc(suspects, func(x, y *Movement) int { return cmp.Compare(x.Seq, y.Seq) })
	return suspects
}

// Unplaced reports whether a movement is money that left, and that no wallet has paid for. A return that has
// been set against its Pix in suspense is not.
func (m *Movement) Unplaced() bool {
	return m.Direction == payment.Out && m.Account == payment.Suspense &&
		(m.Original == "" || m.Parked || m.Placement == payment.CasePaidAfterFailed)
}

// unexplainedPayouts objects to money that has left for no known wallet, which could now spend it again.
// A return of a Pix that we hold is explained: the resume books it to that Pix's wallet.
func (b *Batch) unexplainedPayouts() []payment.Objection {
	unexplained := slices.DeleteFunc(b.suspects(), func(m *Movement) bool { return m.Parked && b.fitsOriginal(m) })
	if len(unexplained) == 0 {
		return nil
	}
	first := unexplained[0]
	objection := payment.Objection{Reason: payment.UnexplainedPayout, Provider: first.Provider, Count: len(unexplained), EndToEndID: first.EndToEndID}
	for _, m := range unexplained {
		objection.Amount = add(objection.Amount, m.Amount)
	}
	objection.Message = fmt.Sprintf("%s has left since the rewind for no operation (payouts: %d; the first is %s at %q). "+
		"Have your backend repeat its requests, and give each batch again.", objection.Amount, objection.Count, first.EndToEndID, first.Provider)
	return []payment.Objection{objection}
}

// sunkWallets objects to the wallets that have gone below zero in this recovery. What funded them is
// probably still to be repeated.
func (b *Batch) sunkWallets() []payment.Objection {
	objection := payment.Objection{Reason: payment.WalletBelowZero}
	for account := range b.accounts.all() {
		if account.SunkEpoch > b.gateway.EpochBefore {
			objection.Count++
			objection.Amount = add(objection.Amount, -account.Balance)
			objection.Wallet = min(cmp.Or(objection.Wallet, account.ID), account.ID)
		}
	}
	if objection.Count == 0 {
		return nil
	}
	objection.Message = fmt.Sprintf("Wallets have gone below zero, by %s in all (wallets: %d; the first is %s). "+
		"Have your backend repeat the deposits and transfers that funded them.", objection.Amount, objection.Count, objection.Wallet)
	return []payment.Objection{objection}
}
