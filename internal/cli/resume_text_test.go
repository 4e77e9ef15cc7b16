package cli

import (
	"strings"
	"testing"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

func TestAdviceFitsTheCauseOfARecovery(t *testing.T) {
	for _, test := range []struct {
		recovery              core.Recovery
		mayBeWhole, mayBeCopy bool
	}{
		{core.Recovery{Cause: payment.RecoveryDowntime}, true, false},
		{core.Recovery{Cause: payment.RecoveryFailover}, true, false},
		{core.Recovery{Cause: payment.RecoveryDeclared}, true, false},
		{core.Recovery{Cause: payment.RecoveryMoved}, true, true},
		{core.Recovery{Cause: payment.RecoveryDowntime, Unclaimed: true}, true, true},
		{core.Recovery{Cause: payment.RecoveryDowntime, Proof: payment.RecoveryUnknownKey}, false, false},
		{core.Recovery{Cause: payment.RecoveryCursorLost, Proof: payment.RecoveryCursorLost}, false, false},
		{core.Recovery{Cause: payment.RecoveryBackup, Proof: payment.RecoveryBackup}, false, true},
	} {
		text := describeBacklog(&payment.Backlog{Recovering: true, RecoveryCause: test.recovery.Cause}, test.recovery)
		if strings.Contains(text, "--nothing-lost") != test.mayBeWhole || strings.Contains(text, stopTheOriginal) != test.mayBeCopy {
			t.Errorf("for %+v it says:\n%s", test.recovery, text)
		}
	}
}

func TestEveryOpenPayoutIsAccountedFor(t *testing.T) {
	tally := func(count int64) payment.Tally { return payment.Tally{Count: count, Total: 100} }
	backlog := payment.Backlog{Paused: true, Unsure: tally(1), Unconfirmed: tally(2), Overdrawn: tally(3), InReview: tally(4)}
	text := describeBacklog(&backlog, core.Recovery{})
	for _, want := range []string{"Unsure: 1,", "as unconfirmed: 2,", "as overdrawn: 3,", "in review: 4,", "pixonce cases resolve"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}
