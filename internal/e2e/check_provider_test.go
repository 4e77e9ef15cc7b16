package e2e

import (
	"slices"
	"testing"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox"
)

func (g *gateway) checkProviders(flags ...string) result {
	g.t.Helper()
	return g.run(append([]string{"check-provider", "--pix-key", payeeKey, "--yes", "--patience", "1s"}, flags...)...)
}

func TestTheTestPayoutIsAWithdrawalOfTheBusiness(t *testing.T) {
	t.Parallel()
	for _, dialect := range sandbox.Dialects() {
		for _, state := range []string{"running", "paused", "stopped"} {
			t.Run(dialect+"/"+state, func(t *testing.T) {
				t.Parallel()
				b := startBank(t, dialect)
				g := startGateway(t, "guard_history = true", b)
				g.run("reconcile").exits(0) // From here on, a centavo that left unbooked would be a drift.
				switch state {
				case "paused":
					g.run("pause").exits(0)
				case "stopped":
					g.stop()
				}
				g.checkProviders().exits(0, "passed.", "SUCCEEDED")
				if state == "stopped" {
					g.start()
				}
				g.run("reconcile").exits(0)
				g.run("verify").exits(0)

				moved, withdrawals := b.movements(), listAll[payment.Operation](g, "/v1/operations")
				if len(moved) != 1 || len(withdrawals) != 1 || withdrawals[0].EndToEndID != moved[0].EndToEndID {
					t.Errorf("the sandbox moved %+v, and the books have %+v", moved, withdrawals)
				}
				for _, event := range listAll[payment.Event](g, "/v1/events") {
					if event.Case != nil || event.Type == payment.PixUnmatched {
						t.Errorf("%+v", event)
					}
				}
			})
		}
	}
}

func TestATestPayoutThatIsTurnedDownIsNotSentLater(t *testing.T) {
	t.Parallel()
	for _, dialect := range sandbox.Dialects() {
		b := startBank(t, dialect)
		b.control("faults", `{"rates": {"no_balance": 1}}`)
		newGateway(t, "", b).checkProviders().exits(1, "did not pass.", "Still unknown: payout", "CANCELLED")
	}
}

func TestEveryProviderIsCheckedOrNamed(t *testing.T) {
	t.Parallel()
	first, second := startBank(t, "lbpay"), startBank(t, "efi")
	first.name, second.name = "first", "second"
	g := newGateway(t, "", first, second)
	g.checkProviders("--provider", "first").exits(0, `"second" was not checked`)

	second.control("quirks", `{"quirks": ["zero_balance"]}`)
	type verdict struct {
		Provider string
		Passed   bool
	}
	var report struct {
		Passed    bool
		Providers []verdict
	}
	g.checkProviders("--json").exits(1).decode(&report)
	if report.Passed || !slices.Equal(report.Providers, []verdict{{"first", true}, {"second", false}}) {
		t.Errorf("%+v", report)
	}
	if len(first.movements()) != 2 || len(second.movements()) != 1 {
		t.Errorf("the sandboxes moved %+v and %+v", first.movements(), second.movements())
	}
}
