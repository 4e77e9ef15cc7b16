package sim

import (
	"slices"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
)

// Goal is something that a set of runs must reach, or it has not tested it.
type Goal string

// Coverage counts the times that each goal was reached.
type Coverage map[Goal]int

// Add counts another run's goals in.
func (c Coverage) Add(other Coverage) {
	for goal, times := range other {
		c[goal] += times
	}
}

// Missed lists the goals that were never reached.
func (c Coverage) Missed() []Goal {
	return slices.DeleteFunc(Goals(), func(goal Goal) bool { return c[goal] > 0 })
}

// Goals lists each branch of the rules for sending and receiving money, and each fault.
func Goals() []Goal {
	list := slices.Clone(goals)
	for _, fault := range slices.Concat(callFaults, sendFaults, []direct.Fault{direct.LaggingLookup}) {
		list = append(list, Goal(fault))
	}
	return list
}

var goals []Goal

func goal(name Goal) Goal {
	goals = append(goals, name)
	return name
}

// The rules for sending money. They are recognised by what a commit writes, not by what was injected.
var (
	sentPaid            = goal("sending: paid")
	sentFailed          = goal("sending: failed")
	sentNotAtAll        = goal("sending: certainly not sent, and queued again")
	sentRefused         = goal("sending: refused, with no record and no doubt")
	sentUnknownKey      = goal("sending: no such key, though acknowledged")
	sentAgain           = goal("sending: no such key, and sent again")
	sentLookupFails     = goal("sending: a lookup fails")
	sentAndLapsed       = goal("sending: a claim lapses")
	sentBeforeItsCreate = goal("sending: a create adopts money that moved under its key")
	replyGoals          = map[payment.StepType]Goal{
		payment.StepInProgress:  goal("sending: in progress"),
		payment.StepUnclear:     goal("sending: unclear"),
		payment.StepDuplicate:   goal("sending: duplicate key"),
		payment.StepUnavailable: goal("sending: refused for a rate limit"),
		payment.StepNoBalance:   goal("sending: refused for the account's balance"),
	}
	caseGoals = map[payment.CaseType]Goal{
		payment.CaseFailedInDoubt:     goal("sending: failed, with several sends in doubt"),
		payment.CaseRecordMismatch:    goal("sending: another amount or payee"),
		payment.CaseRefusedInDoubt:    goal("sending: refused, with a send in doubt"),
		payment.CaseCancelledInDoubt:  goal("recovery: cancelled, with a send in doubt"),
		payment.CaseKeyMemoryPassed:   goal("sending: a resend falls due past half the key memory"),
		payment.CaseStuck:             goal("sending: stuck"),
		payment.CaseProviderDown:      goal("sending: one case for an outage"),
		payment.CaseProviderNoBalance: goal("sending: one case for an empty account"),
		payment.CaseTwoRecords:        goal("sending: records at two accounts"),
		payment.CaseFailedAfterPaid:   goal("sending: failed after paid"),
		payment.CasePaidAfterFailed:   goal("sending: paid after failed"),

		payment.CaseAmountConflict:    goal("receiving: a movement already held, with another amount"),
		payment.CaseWrongAmount:       goal("receiving: wrong amount"),
		payment.CaseWrongPayer:        goal("receiving: wrong payer"),
		payment.CaseSecondPix:         goal("receiving: a second Pix"),
		payment.CaseUnmatchedPix:      goal("receiving: no deposit"),
		payment.CaseUnrequestedReturn: goal("receiving: a return that we did not ask for"),
		payment.CaseUnreadableMessage: goal("receiving: a message that we do not understand"),
	}
)

// The rules for receiving money.
var (
	receivedFirst         = goal("receiving: the first Pix for a deposit")
	receivedLate          = goal("receiving: the first Pix for an expired deposit")
	receivedAgain         = goal("receiving: a movement already held")
	receivedReturn        = goal("receiving: a return of a whole withdrawal")
	receivedPartReturn    = goal("receiving: a return of part of a withdrawal")
	receivedOwnRefund     = goal("receiving: a parked return is claimed by our refund")
	receivedReturnEarly   = goal("receiving: a return before its original is parked")
	receivedParkedApplied = goal("receiving: a parked return is applied")
)

// The faults, and what callers and admins do.
var (
	faultCrash              = goal("a node crashes")
	faultFreeze             = goal("a node freezes")
	faultCommitFails        = goal("a commit fails")
	faultCommitLies         = goal("a commit succeeds and reports failure")
	faultRestore            = goal("a restore")
	faultFailover           = goal("a failover")
	faultDroppedWebhook     = goal("a webhook is dropped")
	faultRepeatedWebhook    = goal("a webhook is repeated")
	faultDelayedWebhook     = goal("a webhook is overtaken")
	callerRepeats           = goal("caller: repeats")
	callerChangesBody       = goal("caller: changes the body")
	callerCancels           = goal("caller: cancels")
	callerCancelsTooLate    = goal("caller: cancels too late")
	adminIsWarned           = goal("admin: is warned that a payout may still pay")
	faultFalseWebhook       = goal("fault: a webhook that is not true")
	callerCancelsInRecovery = goal("caller: cancels in recovery")
	adminPauses             = goal("admin: pauses")
	adminGoals              = map[payment.Action]Goal{
		payment.Paid: goal("admin: paid"), payment.NotPaid: goal("admin: not paid"),
		payment.Assign: goal("admin: assigns"), payment.Dismiss: goal("admin: dismisses"),
	}
)

// The rules for a database that lacks history, and the operator's ways to get one.
var (
	signGoals = map[payment.RecoveryCause]Goal{
		payment.RecoveryBackup: goal("sign: a backup"), payment.RecoveryMoved: goal("sign: another place"),
		payment.RecoveryCommitsLost: goal("sign: commits lost"), payment.RecoveryCursorLost: goal("sign: a lost cursor"),
		payment.RecoveryDowntime: goal("sign: downtime"), payment.RecoveryFailover: goal("sign: another timeline"),
	}
	objectionGoals = map[payment.ObjectionReason]Goal{
		payment.CheckIncomplete: goal("resume: an incomplete check"), payment.UnexplainedPayout: goal("resume: an unexplained payout"),
		payment.BalanceShort: goal("resume: a shortfall"), payment.WalletBelowZero: goal("resume: a wallet below zero"),
		payment.RewindProven: goal("resume: something was lost"),
	}
	approvalGoals = map[[2]string]Goal{
		{string(payment.StepAwaitsApproval), string(payment.Unconfirmed)}: goal("approval: unconfirmed"),
		{string(payment.StepAwaitsApproval), string(payment.Overdrawn)}:   goal("approval: overdrawn"),
		{string(payment.StepApproved), string(payment.Unconfirmed)}:       goal("approval: unconfirmed, and approved"),
		{string(payment.StepApproved), string(payment.Overdrawn)}:         goal("approval: overdrawn, and approved"),
		{string(payment.StepConfirmed), ""}:                               goal("approval: confirmed by a repeat"),
	}
	approvalEndsByFunds      = goal("approval: overdrawn, and funded")
	foundAtAnotherAccount    = goal("wary: a payout is found at another account")
	foundUnderItsID          = goal("wary: a payout is found under its id")
	foundWithoutFunds        = goal("wary: a payout that was taken needs no funds")
	paidAtAnotherAccount     = goal("wary: a deposit is paid at another account")
	refundFindsPix           = goal("a refund fetches its Pix")
	bookedUnderKeyID         = goal("effects: a payout that nobody repeats keeps its id")
	returnFollowsAssignment  = goal("effects: a return follows its Pix out of suspense")
	repeatedAfterBooking     = goal("effects: a payout is repeated after it was booked")
	balancesAgreeAfterRewind = goal("effects: the consumer's balances agree after a rewind")
	sharedOpensNoCase        = goal("shared: another system's money opens no case")
	balanceAgrees            = goal("balance: a reading agrees")
	bulkHeld                 = goal("batch: held by a rewind")
	financeGivesAgain        = goal("batch: given again")

	operatorRestoresTwice       = goal("operator: restores twice")
	operatorReorders            = goal("operator: reorders the providers")
	operatorDeclaresLate        = goal("operator: runs recover late")
	operatorLosesDatabase       = goal("operator: loses the database")
	operatorServesCopy          = goal("operator: serves a copy beside the original")
	operatorResumesEarly        = goal("operator: resumes before the backend has caught up")
	operatorForces              = goal("operator: forces a resume")
	operatorDeclaresNothingLost = goal("operator: declares that nothing was lost")
	boundNoSign                 = goal("outside the guarantee: acted on before any sign")
	boundKeyForgotten           = goal("outside the guarantee: repeated after resume, under a forgotten key")
)

func (w *world) reach(goal Goal, reached bool) {
	if reached && goal != "" {
		w.reached[goal]++
	}
}

func (w *world) cover(c *commit) {
	for i := range c.Steps {
		if op := row(w.db.operations, c.Steps[i].OperationSeq); paysOut(op.Kind) {
			w.coverStep(&c.Steps[i], op)
		} else {
			w.reach(paidAtAnotherAccount, c.Steps[i].Type == payment.StepRebound)
		}
	}
	w.coverHistory(c)
	for _, opened := range c.Cases.Inserted {
		w.reach(caseGoals[opened.Type], true)
	}
	for _, op := range c.operations {
		if op.Status != op.wasStatus {
			w.reach(sentFailed, paysOut(op.Kind) && op.Failure == payment.ProviderFailed)
			w.reach(sentRefused, paysOut(op.Kind) && op.Failure == payment.ProviderRefused)
			w.reach(receivedFirst, op.Kind == payment.Deposit && op.Status == payment.Succeeded)
			w.reach(receivedLate, op.wasStatus == payment.Expired)
		}
	}
	for _, m := range c.movements {
		if m.Original == "" || m.Account == m.wasAccount {
			continue
		}
		original := w.db.movement(core.MovementID{EndToEndID: m.Original, Direction: m.Direction.Opposite()})
		w.reach(receivedReturnEarly, original == nil && m.Parked)
		w.reach(receivedOwnRefund, m.wasAccount == payment.Suspense && m.OperationSeq != 0)
		w.reach(receivedParkedApplied, m.wasAccount == payment.Suspense && m.OperationSeq == 0)
		if original != nil && m.Direction == payment.In && m.Account != payment.Suspense {
			w.reach(receivedReturn, m.Amount == original.Amount)
			w.reach(receivedPartReturn, m.Amount < original.Amount)
		}
	}
}

func (w *world) coverHistory(c *commit) {
	for _, op := range c.operations {
		w.reach(approvalEndsByFunds, op.wasOverdrawn && !op.Overdrawn && !op.OverdraftApproved && op.Status == payment.Pending && !op.Acknowledged)
		w.reach(foundUnderItsID, op.Spelling != "" && op.Status == payment.Succeeded && op.wasStatus != op.Status)
		w.reach(foundWithoutFunds, op.wasStatus == "" && op.Acknowledged && payment.IsWallet(op.Account) && w.db.accounts[op.Account].Balance < 0)
	}
	for _, m := range c.movements {
		moved := m.Account != m.wasAccount
		w.reach(bookedUnderKeyID, moved && m.TookKeyID && m.OperationSeq == 0)
		w.reach(sharedOpensNoCase, moved && m.Account == payment.Suspense && m.Placement == "" && m.Original == "")
	}
	for i := range c.Events {
		if event := &c.Events[i]; event.Type == payment.PixAssigned {
			w.reach(repeatedAfterBooking, event.Amount < 0)
			w.reach(returnFollowsAssignment, i > 0 && c.Events[i-1].Type == payment.PixAssigned && row(w.db.movements, event.MovementSeq).Original != "")
		}
	}
}

func (w *world) coverStep(step *core.Step, op *core.Operation) {
	pending := op.Status == payment.Pending
	w.reach(approvalGoals[[2]string{string(step.Type), step.Code}], true)
	switch step.Type {
	case payment.StepRebound:
		w.reached[foundAtAnotherAccount]++
	case payment.StepPaid:
		w.reach(sentPaid, step.Source != payment.FromAdmin && op.Status == payment.Succeeded)
	case payment.StepLapsed:
		w.reach(sentAndLapsed, pending)
	case payment.StepAdopted:
		w.reach(sentBeforeItsCreate, op.Status == payment.Succeeded)
	case payment.StepNotSent:
		w.reach(sentNotAtAll, step.Source == payment.FromReply && op.Stage() == payment.StageQueued)
	case payment.StepNoSuchKey:
		w.reach(sentUnknownKey, pending && op.Acknowledged)
		w.reach(sentAgain, op.Sending && op.InDoubt > 1)
	default:
		w.reach(sentLookupFails, pending && step.Source == payment.FromLookup && step.Type == payment.StepUnclear)
		w.reach(replyGoals[step.Type], pending && step.Source == payment.FromReply)
	}
}
