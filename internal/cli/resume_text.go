package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

const (
	stopTheOriginal = "This database may be a copy. Its original must be stopped for good: two gateways on one history can pay twice.\n"

	nothingLostAdvice = "If you are sure that nothing was lost, as after mere downtime or a planned move, resume with --nothing-lost.\n" +
		"Every open payout then leaves unconfirmed: none waits for your backend to repeat it, or for an approval.\n"
	nothingLostWarning = "You declare that nothing was lost. Every open payout then leaves unconfirmed: none waits for your backend to\n" +
		"repeat it, so one that was cancelled in a time that was lost would be paid.\n"
)

// harmlessCauses are the signs that a database gives even when it lacks nothing.
var harmlessCauses = []payment.RecoveryCause{
	payment.RecoveryDowntime, payment.RecoveryMoved, payment.RecoveryFailover, payment.RecoveryDeclared,
}

func describeBacklog(backlog *payment.Backlog, recovery core.Recovery) string {
	if !backlog.Recovering {
		return "The gateway is paused.\n" + describeLeaving(backlog) + describeStaying(backlog)
	}
	cause := backlog.RecoveryCause
	text := fmt.Sprintf("The gateway is in recovery (%s): %s.\nIt may lack what happened after %s.\n",
		cause, cause.Message(), backlog.RewoundTo.Format(time.RFC3339))
	if recovery.Unclaimed || cause == payment.RecoveryBackup || cause == payment.RecoveryMoved {
		text += stopTheOriginal
	}
	if !backlog.NothingLost {
		text += "Resume only once your backend has cancelled or repeated each operation that was open then, or written since.\n"
	}
	text += "\n" + describeChecks(backlog.Checks) + "\n" + describeLeaving(backlog) + describeStaying(backlog)
	switch {
	case recovery.Proof != "":
	case backlog.NothingLost:
		text += "\n" + nothingLostWarning
	case slices.Contains(harmlessCauses, cause):
		text += "\n" + nothingLostAdvice
	}
	return text
}

func describeChecks(checks []payment.ProviderCheck) string {
	if len(checks) == 0 {
		return "No provider was compared with the books.\n"
	}
	var text strings.Builder
	for _, check := range checks {
		fmt.Fprintf(&text, "Provider %q: %d rows listed, %d keys looked up, %d repairs booked.\n",
			check.Provider, check.Listed, check.LookedUp, check.Repairs)
		if check.Incomplete != "" {
			fmt.Fprintf(&text, "  The comparison is incomplete: %s.\n", inert(check.Incomplete))
		}
		if check.Blind {
			text.WriteString("  It has no lists, and there is no earlier balance to compare with, so this check is blind: a payout that\n" +
				"  the database has forgotten shows only when its request is repeated. Read its statement before you resume.\n")
		}
	}
	return text.String()
}

func describeLeaving(backlog *payment.Backlog) string {
	text := fmt.Sprintf("Withdrawals and refunds about to be sent: %d, for %s in all.\n", backlog.Count, backlog.Total)
	if backlog.Count == 0 {
		return text
	}
	lines := []string{"  ID\tKIND\tAMOUNT\tTO\tCREATED"}
	for _, op := range backlog.Sample {
		to := "the payer of " + string(op.OriginalEndToEndID)
		if op.PixKey != "" {
			to = pix.Key{Type: op.PixKeyType, Value: op.PixKey}.Masked()
		}
		lines = append(lines, "  "+cellsOf(op.ExternalID, op.Kind, op.Amount, to, op.CreatedAt.Format(time.RFC3339)))
	}
	return text + aligned(lines) + andMore(backlog.Count-len(backlog.Sample))
}

// describeStaying covers the open payouts that a resume does not simply let out.
func describeStaying(backlog *payment.Backlog) string {
	var text strings.Builder
	add := func(tally payment.Tally, heading string, advice ...string) {
		if tally.Count > 0 {
			fmt.Fprintf(&text, "%s: %d, for %s in all.\n  %s\n", heading, tally.Count, tally.Total, strings.Join(advice, "\n  "))
		}
	}
	const decide = "`pixonce list --stage approval` shows them; `pixonce approve` or `pixonce cancel` decides one."
	add(backlog.Unsure, "Unsure",
		"These may have reached the provider. Each is sent again only if the provider has no record of it.")
	add(backlog.Unconfirmed, "Will wait as unconfirmed",
		"These were open before the rewind, and may have been cancelled since. One leaves when your backend repeats it.", decide)
	add(backlog.Overdrawn, "Will wait as overdrawn",
		"Their wallets no longer cover these. One leaves when its wallet has the funds.", decide)
	add(backlog.InReview, "Will wait in review",
		"Each has a case. `pixonce cases` shows them, and `pixonce cases resolve` decides one.")
	return text.String()
}

func describeObjections(objections []payment.Objection) string {
	if len(objections) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("\nObjections to a resume:\n")
	for _, objection := range objections {
		fmt.Fprintf(&text, "  %s: %s\n", objection.Reason, inert(objection.Message))
	}
	return text.String()
}

func afterRefusal(objections []payment.Objection) string {
	if provesRewind(objections) {
		return "A rewind is proven, which --force does not override. Resume without --nothing-lost."
	}
	return "Do what each objection says, and resume again. To go on in spite of them, pass --force and --reason."
}
