package check

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

type trial struct {
	Step
	needs []Assumption
	// sends is the payout that the trial asks for.
	sends pix.Amount
	try   func(*run, context.Context) (Verdict, string)
}

// excuse says why the gateway does not make this assumption of an adapter, or is empty if it does.
func (t trial) excuse(traits provider.Traits) string {
	switch {
	case (t.Assumption == Replay || t.Assumption == ChangedReplay) && traits.KeyMemory == 0:
		return "the adapter claims no deduplication, so the gateway never repeats a send"
	case t.Assumption == WrongOwner && !traits.ChecksPayee:
		return "the adapter claims no such check, so the gateway refuses a withdrawal with a taxId"
	}
	return ""
}

var trials = []trial{
	{
		Step: Step{Credentials, "The provider accepts the credentials.", "Look up a new key."},
		try:  (*run).credentials,
	},
	{
		Step:  Step{UnknownKey, "A key that was never sent is reported as unknown.", "Look up a new key as each kind of operation."},
		needs: []Assumption{Credentials}, try: (*run).unknownKey,
	},
	{
		Step:  Step{Charge, "A charge is made as asked, and is found by its key.", "Make a charge of " + chargeAmount.String() + ", which nobody should pay."},
		needs: []Assumption{Credentials}, try: (*run).charge,
	},
	{
		Step:  Step{Payout, "A payout is made, and is found by its key.", "Pay " + payoutAmount.String() + " to the payee."},
		needs: []Assumption{Credentials}, sends: payoutAmount, try: (*run).payout,
	},
	{
		Step:  Step{Unit, "Amounts are in the unit that the adapter takes them to be.", "Compare the balance before and after the payout."},
		needs: []Assumption{Payout}, try: (*run).unit,
	},
	{
		Step:  Step{Replay, "The same payout again pays nothing.", "Send the payout again, under the same key."},
		needs: []Assumption{Payout, Unit}, sends: payoutAmount, try: (*run).replay,
	},
	{
		Step:  Step{ChangedReplay, "A used key with another amount pays nothing and changes nothing.", "Send " + changedAmount.String() + " under the same key."},
		needs: []Assumption{Replay}, sends: changedAmount, try: (*run).changedReplay,
	},
	{
		Step:  Step{WrongOwner, "A payout whose taxId does not own the key pays nothing.", "Send " + payoutAmount.String() + " to the payee under a new key, with somebody else's taxId."},
		needs: []Assumption{Unit, ChangedReplay}, sends: payoutAmount, try: (*run).wrongOwner,
	},
}

func (r *run) credentials(ctx context.Context) (Verdict, string) {
	r.began = time.Now()
	seen := r.lookup(ctx, r.order(payment.Withdrawal, uuid.New(), 0))
	if seen.Outcome == provider.Unavailable || seen.Outcome == provider.NotSent {
		return Blocked, describe(seen)
	}
	if seen.Outcome != provider.Unclear {
		return Held, "the provider answered a lookup"
	}
	// The lookup's own fault is the next trial's to report, if another call gets through.
	if _, err := r.balance(ctx); err == nil {
		return Held, "the provider told the balance"
	}
	return NotTried, describe(seen)
}

func (r *run) unknownKey(ctx context.Context) (Verdict, string) {
	kinds := []payment.Kind{payment.Withdrawal, payment.Deposit}
	if r.traits.Refunds {
		kinds = append(kinds, payment.Refund)
	}
	for _, kind := range kinds {
		seen := r.lookup(ctx, r.order(kind, uuid.New(), 0))
		switch evidence := fmt.Sprintf("for a %s, %s", kind, describe(seen)); seen.Outcome {
		case provider.NoSuchKey:
		case provider.Unclear, provider.Unavailable, provider.NotSent:
			return Blocked, evidence
		default:
			return Broken, evidence
		}
	}
	return Held, fmt.Sprintf("no such key, for each of %v", kinds)
}

func (r *run) charge(ctx context.Context) (Verdict, string) {
	order := r.order(payment.Deposit, r.chargeKey, chargeAmount)
	order.ExpiresIn = 5 * time.Minute
	record, verdict, evidence := r.place(ctx, order, func(provider.Record) bool { return true })
	switch {
	case record == nil:
		return verdict, evidence
	case record.State != provider.InProgress:
		return Blocked, "the charge reads back as " + describeRecord(*record)
	case record.Amount != chargeAmount:
		return Broken, "the charge reads back as " + describeRecord(*record)
	}
	code, err := pix.ParseBRCode(record.BRCode)
	if err != nil {
		return Broken, "its BR Code: " + err.Error()
	}
	// A BR Code is always in reais, so it shows a wrong unit before any money has left.
	if code.Amount != 0 && code.Amount != chargeAmount {
		r.unitSuspect = true
		return Broken, fmt.Sprintf("we asked for %s, and the BR Code asks for %s", chargeAmount, code.Amount)
	}
	return Held, fmt.Sprintf("charge %s is open for %s, with a valid BR Code", order.Key, record.Amount)
}

func (r *run) payout(ctx context.Context) (Verdict, string) {
	if r.unitSuspect {
		return NotTried, "the charge showed that amounts are in another unit"
	}
	r.opening, r.openingErr = r.balance(ctx)
	record, verdict, evidence := r.place(ctx, r.order(payment.Withdrawal, r.payoutKey, payoutAmount), final)
	if record == nil {
		return verdict, evidence
	}
	evidence = "the payout reads back as " + describeRecord(*record)
	switch {
	case record.State != provider.Paid:
		return Blocked, evidence
	case record.EndToEndID == "", record.Amount != payoutAmount:
		return Broken, evidence
	case record.PixKey != "" && record.PixKey != r.Payee.Value:
		return Broken, "the payout reads back with another payee, " + record.PixKey
	}
	r.paid = *record
	return Held, evidence
}

func (r *run) unit(ctx context.Context) (Verdict, string) {
	verdict, evidence := r.unitByBalance(ctx)
	if verdict == Held || r.AskReceived == nil {
		return verdict, evidence
	}
	received, err := r.AskReceived(ctx)
	if err != nil {
		return verdict, fmt.Sprintf("%s, and the amount received is unknown: %v", evidence, err)
	}
	evidence = fmt.Sprintf("%s; you said that the payee received %s", evidence, received)
	if received != payoutAmount {
		return Broken, evidence
	}
	return Held, evidence
}

func (r *run) unitByBalance(ctx context.Context) (Verdict, string) {
	closing, err := r.opening, r.openingErr
	if err == nil {
		r.poll(ctx, func() bool {
			closing, err = r.balance(ctx)
			return err == nil && closing != r.opening
		})
	}
	r.balanceIsBlind = err != nil || closing == r.opening
	if err != nil {
		return NotTried, "the balance is unknown: " + err.Error()
	}
	if closing == r.opening {
		return NotTried, fmt.Sprintf("the balance stayed at %s, so only the amount that arrived can tell", closing)
	}
	evidence := fmt.Sprintf("the balance went from %s to %s", r.opening, closing)
	r.fee = r.opening - closing - payoutAmount
	switch fall := r.opening - closing; {
	case fall == payoutAmount*wrongUnit:
		return Broken, evidence + ", a hundred times the payout"
	case fall == payoutAmount:
		return Held, evidence
	case fall > payoutAmount && fall < payoutAmount*wrongUnit:
		return Held, fmt.Sprintf("%s, of which %s is taken for a fee", evidence, fall-payoutAmount)
	}
	return NotTried, evidence + ", which proves nothing: a fee or other payments may be part of it"
}

func (r *run) replay(ctx context.Context) (Verdict, string) {
	return r.sendAgain(ctx, payoutAmount)
}

func (r *run) changedReplay(ctx context.Context) (Verdict, string) {
	return r.sendAgain(ctx, changedAmount)
}

// sendAgain sends under the payout's key, and looks for a second payment in the reply, the record
// and the account.
func (r *run) sendAgain(ctx context.Context, amount pix.Amount) (Verdict, string) {
	judgeAccount := r.watchAccount(ctx, amount)
	order := r.order(payment.Withdrawal, r.payoutKey, amount)
	reply := r.send(ctx, order)
	evidence := describe(reply)
	if reply.Record != nil && !r.isFirstPayout(*reply.Record) {
		return Broken, evidence + ", which is not the first payout"
	}
	r.pause(ctx)
	seen, settled := r.await(ctx, order, final)
	if !settled {
		return NotTried, evidence + "; then at the last lookup " + describe(seen)
	}
	record := *seen.Record
	if !r.isFirstPayout(record) || record.State != provider.Paid {
		return Broken, evidence + "; the key now holds " + describeRecord(record)
	}
	evidence += "; the key still holds " + string(record.EndToEndID)
	verdict, shown := judgeAccount()
	if verdict != Held {
		return verdict, evidence + ", but " + shown
	}
	evidence += ", and " + shown
	switch {
	case reply.Outcome == provider.Duplicate, reply.Record != nil, reply.Outcome == provider.Refused && amount != payoutAmount:
		return Held, evidence
	case reply.Outcome == provider.Refused:
		return Broken, "the adapter took the provider's answer for a refusal: " + evidence
	}
	return NotTried, evidence
}

// wrongOwner sends the payout that has just been paid, with a tax id added. A refusal counts only
// once a lookup agrees with it.
func (r *run) wrongOwner(ctx context.Context) (Verdict, string) {
	order := r.order(payment.Withdrawal, r.wrongOwnerKey, payoutAmount)
	order.TaxID = stranger
	reply := r.send(ctx, order)
	r.pause(ctx)
	var seen provider.Observation
	ended := r.poll(ctx, func() bool {
		seen = r.lookup(ctx, order)
		return seen.Record != nil && final(*seen.Record) || seen.Outcome == provider.NoSuchKey && reply.Outcome == provider.Refused
	})
	evidence := fmt.Sprintf("%s; then %s", describe(reply), describe(seen))
	switch {
	case ended && (seen.Record == nil || seen.Record.State == provider.Failed):
		return Held, evidence
	case ended && seen.Record.State == provider.Paid:
		return Broken, evidence + ": the provider ignores a withdrawal's taxId"
	}
	return NotTried, fmt.Sprintf("%s. Look for key %s in the provider's portal", evidence, order.Key)
}

func (r *run) isFirstPayout(record provider.Record) bool {
	return (record.EndToEndID == "" || record.EndToEndID == r.paid.EndToEndID) &&
		(record.Amount == 0 || record.Amount == r.paid.Amount)
}

func final(record provider.Record) bool { return record.State != provider.InProgress }
