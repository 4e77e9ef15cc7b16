package payment

import (
	"maps"
	"slices"
)

const (
	checkStatement = " Check the provider's statement, then resolve as paid or not_paid."
	// mayStillLand is for a payout that an unanswered request may yet pay.
	mayStillLand = " A statement that lacks it proves nothing yet. Waiting is safe: pixonce keeps asking, and closes this if it is paid." +
		" Resolve as not_paid only once the provider confirms that it will not pay."
)

// What a case's Advice starts with where it applies.
const (
	// AdviceUnconfirmed is for a Pix that only a webhook has announced.
	AdviceUnconfirmed = "The provider has not confirmed this Pix: only a webhook has announced it. Find it in the provider's statement first. "
	// AdviceInDrift is for a case with a RelatedCase.
	AdviceInDrift = "A balance drift that was already assigned probably included this money. Assigning it takes that much of the drift back, so it counts once. "
)

var (
	verdicts   = []Action{Paid, NotPaid}
	placements = []Action{Assign, Dismiss}
	dismissal  = []Action{Dismiss}
)

var caseGuide = map[CaseType]struct {
	actions []Action
	advice  string
}{
	CaseStuck: {[]Action{Paid, NotPaid, Dismiss},
		"The provider has not settled this yet, and pixonce keeps asking. Wait, or ask the provider's support; do not pay it again."},
	CaseRecordMismatch: {verdicts,
		"The provider's record under this key has another amount or payee, or is already booked elsewhere." + checkStatement},
	CaseRefusedInDoubt: {verdicts,
		"The provider refused a resend, but an earlier send may still pay." + mayStillLand},
	CaseFailedInDoubt: {verdicts,
		"The provider says that one send failed, but another may still pay." + mayStillLand},
	CaseCancelledInDoubt: {verdicts,
		"It was cancelled after a restore, but an earlier send may still pay. It will not be sent again." + mayStillLand},
	CaseKeyMemoryPassed: {verdicts,
		"The provider may have forgotten this key, so sending again could pay twice." + checkStatement},
	CaseRefundOverCap: {verdicts,
		"A restore had lost other refunds of this Pix, and with them this one may exceed it." + checkStatement},
	CaseFailedAfterPaid: {dismissal,
		"The provider now reports a failure for an operation that succeeded. Ask it which is true, correct the wallet with a transfer if need be, then dismiss."},
	CaseTwoRecords: {dismissal,
		"A second account, or a second spelling of the id, also has a payment for this operation, so it may have been paid twice. Check both statements, then dismiss. Money that left a second time is in @suspense."},
	CaseUnmatchedPix: {placements,
		"A Pix arrived for no deposit, and is in @suspense. Assign it to a wallet, or refund it."},
	CaseWrongAmount: {placements,
		"A charge was paid with another amount, which is in @suspense. Assign it to a wallet, or refund it."},
	CaseWrongPayer: {placements,
		"A charge was paid by someone other than its taxId; the money is in @suspense. Assign it to a wallet, or refund it."},
	CasePayerUnknown: {placements,
		"A charge for one payer was paid, and the provider has not said by whom; the money is in @suspense. Find the payer in its statement, then assign it to a wallet, or refund it."},
	CaseSecondPix: {placements,
		"Money moved a second time for one operation, and is booked to @suspense. Assign it to a wallet, or refund it if it came in."},
	CasePaidAfterFailed: {placements,
		"Money moved for an operation that had failed or been cancelled, and is booked to @suspense. Assign it to the wallet that it belongs to."},
	CaseUnmatchedPayout: {placements,
		"Money left the account for no operation of ours, and is booked to @suspense. Find out who sent it, then assign it to a wallet or @business."},
	CaseUnmatchedReturn: {placements,
		"A return is parked in @suspense until its original or its refund links it. If neither comes, assign it to a wallet."},
	CaseUnrequestedReturn: {dismissal,
		"A Pix was sent back without our asking, as after a fraud claim, and its wallet was debited. Settle that with its owner, then dismiss."},
	CaseAmountConflict: {dismissal,
		"The provider reported another amount for a movement that is already booked. Check its statement, correct the wallet with a transfer if need be, then dismiss."},
	CaseMissingAtProvider: {dismissal,
		"Our books have a payment that the provider does not show. Ask it whether the money moved, correct the wallet with a transfer if need be, then dismiss."},
	CaseUnreadableMessage: {dismissal,
		"The provider sent something that pixonce could not read, and nothing was booked from it. Read the evidence, run a reconciliation, then dismiss."},
	CaseProviderDown: {dismissal,
		"The provider is not answering, or refuses our credentials. Operations wait with their holds, and go on by themselves once it answers."},
	CaseProviderNoBalance: {dismissal,
		"The account at the provider lacks funds. Top it up, and the waiting payments go on by themselves."},
	CaseBalanceDrift: {placements,
		"The provider's balance has moved by an amount that no movement explains, such as a fee or a top-up. Assign it to @business or a wallet, or dismiss it."},
}

// CaseTypes lists every type of case, in alphabetical order.
func CaseTypes() []CaseType { return slices.Sorted(maps.Keys(caseGuide)) }

// Advice says what a case of this type means and what to do about it.
func (t CaseType) Advice() string { return caseGuide[t].advice }

// Actions lists what an admin may do with a case of this type.
func (t CaseType) Actions() []Action { return caseGuide[t].actions }
