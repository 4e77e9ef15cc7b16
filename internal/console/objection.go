package console

import (
	"strconv"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// objection says what stands in the way of a resume, and what to do about it.
func (l language) objection(o payment.Objection) string {
	key := "objection." + string(o.Reason)
	switch o.Reason {
	case payment.CheckIncomplete, payment.AccountNotChecked:
		return l.say(key, o.Provider)
	case payment.PayoutInProgress, payment.BalanceShort:
		return l.say(key, o.Provider, o.Amount)
	case payment.UnexplainedPayout:
		return l.say(key, o.Amount, l.count("payment", int64(o.Count)))
	case payment.WalletBelowZero:
		return l.say(key, l.count("wallet", int64(o.Count)), o.Amount)
	case payment.RewindProven:
		return l.say(key, l.term("recovery_cause", o.Evidence))
	}
	return o.Message
}

// shownObjections reads the objections that a form's page showed, which are all that it may override.
func (v *visit) shownObjections() ([]payment.Objection, error) {
	reasons, providers, amounts := v.PostForm["objection"], v.PostForm["objectionProvider"], v.PostForm["objectionAmount"]
	if len(providers) != len(reasons) || len(amounts) != len(reasons) {
		return nil, errUnreadable
	}
	shown := make([]payment.Objection, len(reasons))
	for i, reason := range reasons {
		amount, err := strconv.ParseInt(amounts[i], 10, 64)
		if err != nil {
			return nil, errUnreadable
		}
		shown[i] = payment.Objection{Reason: payment.ObjectionReason(reason), Provider: providers[i], Amount: pix.Amount(amount)}
	}
	return shown, nil
}
