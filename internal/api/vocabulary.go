package api

import (
	"maps"
	"reflect"
	"slices"

	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// choices lists the values of each enumerated type.
var choices = func() map[reflect.Type][]any {
	all := map[reflect.Type][]any{}
	enumerate(all, slices.Sorted(maps.Keys(codes))...)
	enumerate(all, pix.KeyCPF, pix.KeyCNPJ, pix.KeyPhone, pix.KeyEmail, pix.KeyEVP)
	enumerate(all, payment.Withdrawal, payment.Deposit, payment.Refund, payment.Transfer)
	enumerate(all, payment.Pending, payment.Succeeded, payment.Failed, payment.Cancelled, payment.Expired)
	enumerate(all, payment.StageQueued, payment.StageSending, payment.StageProcessing, payment.StageUnknown, payment.StageReview,
		payment.StageApproval)
	enumerate(all, payment.Unconfirmed, payment.Overdrawn)
	enumerate(all, payment.RecoveryBackup, payment.RecoveryMoved, payment.RecoveryCommitsLost, payment.RecoveryCursorLost,
		payment.RecoveryDowntime, payment.RecoveryFailover, payment.RecoveryDeclared, payment.RecoveryUnknownKey)
	enumerate(all, payment.InsufficientFunds, payment.RefundExceedsDeposit, payment.RefundWindowClosed, payment.ProviderRefused,
		payment.ProviderFailed, payment.ProviderMismatch, payment.DeclaredNotPaid)
	enumerate(all, payment.In, payment.Out)
	enumerate(all, payment.BatchRunning, payment.BatchHeld, payment.BatchDone)
	enumerate(all, payment.WithdrawalSucceeded, payment.WithdrawalFailed, payment.WithdrawalCancelled, payment.WithdrawalReturned,
		payment.DepositSucceeded, payment.DepositFailed, payment.DepositCancelled, payment.DepositExpired,
		payment.DepositReturned, payment.RefundSucceeded, payment.RefundFailed, payment.RefundCancelled,
		payment.TransferSucceeded, payment.TransferFailed, payment.TransferCancelled, payment.PixUnmatched,
		payment.PixAssigned, payment.CaseOpened, payment.CaseResolved)
	enumerate(all, payment.CaseTypes()...)
	enumerate(all, payment.Paid, payment.NotPaid, payment.Assign, payment.Dismiss, payment.Settled)
	enumerate(all, payment.FromGateway, payment.FromReply, payment.FromLookup, payment.FromWebhook, payment.FromReconciliation,
		payment.FromCaller, payment.FromAdmin)
	enumerate(all, payment.StepSent, payment.StepLapsed, payment.StepRestored, payment.StepReview, payment.StepCancelled,
		payment.StepAdopted, payment.StepPaid, payment.StepFailed, payment.StepInProgress, payment.StepDraft,
		payment.StepExpired, payment.StepMoved, payment.StepNoSuchKey, payment.StepDuplicate, payment.StepRefused,
		payment.StepNoBalance, payment.StepUnavailable, payment.StepNotSent, payment.StepUnclear, payment.StepUnreadable,
		payment.StepMentioned, payment.StepRebound, payment.StepAwaitsApproval, payment.StepApproved, payment.StepConfirmed)
	enumerate(all, reconcile.Causes()...)
	return all
}()

func enumerate[T ~string](all map[reflect.Type][]any, values ...T) {
	for _, value := range values {
		all[reflect.TypeFor[T]()] = append(all[reflect.TypeFor[T]()], string(value))
	}
}

func choicesOf[T ~string]() []any { return choices[reflect.TypeFor[T]()] }

const (
	namePattern   = `^[A-Za-z0-9][A-Za-z0-9._:-]*$`
	holderPattern = `^(@business|[A-Za-z0-9][A-Za-z0-9._:-]*)$`
)

// limits gives the greatest value, or length, of a request's field. The core enforces them.
var limits = map[string]struct {
	most    int64
	pattern string
}{
	"externalId":  {payment.MaxIDLength, namePattern},
	"provider":    {payment.MaxIDLength, namePattern},
	"wallet":      {most: payment.MaxIDLength},
	"from":        {payment.MaxIDLength, holderPattern},
	"to":          {payment.MaxIDLength, holderPattern},
	"amount":      {most: int64(pix.MaxAmount)},
	"expiresIn":   {most: payment.MaxExpiresIn},
	"description": {most: payment.MaxDescriptionLength},
	"reason":      {most: payment.MaxReasonLength},
}
