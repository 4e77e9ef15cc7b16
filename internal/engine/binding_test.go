package engine_test

import (
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

// declaring is an adapter that declares other traits.
type declaring struct {
	provider.Adapter
	traits provider.Traits
}

func (a declaring) Traits() provider.Traits { return a.traits }

// reconfigure restarts the engine with one provider, and gives what a Bind says to that.
func (w *world) reconfigure(name string, change func(*provider.Traits), bind core.Bind) error {
	adapter := declaring{w.adapter, w.adapter.Traits()}
	change(&adapter.traits)
	w.Close()
	w.Engine = engine.Start(engine.Config{Store: w.Store(), Logger: quiet, Providers: []engine.Provider{{Name: name, Adapter: adapter}}})
	return w.Do(w.ctx, bind)
}

func unchanged(*provider.Traits) {}

func TestRenamingAProviderMovesNothingAndCreditsNothingTwice(t *testing.T) {
	w := funded(t, books.Traits{})
	received := moved(provider.Movement{EndToEndID: "E1", Direction: payment.In, Amount: 5})
	w.hear(received)
	check(w.reconfigure("renamed", unchanged, core.Bind{}))
	check(w.Observe(w.ctx, "renamed", []provider.Observation{received}))
	w.has(payment.Suspense, 5, 0)

	claim := &core.Claim{Provider: "renamed", Limit: 1}
	w.do(claim)
	w.do(claim.Calls[0].Result(w.call(claim.Calls[0])))
	w.is("w", "SUCCEEDED")
}

func TestOpenOperationsNeverMoveToAnotherAccount(t *testing.T) {
	w := funded(t, books.Traits{})
	other := func(traits *provider.Traits) { traits.Account = "another" }
	refused(t, w.reconfigure("main", other, core.Bind{}), payment.Conflict)
	refused(t, w.Do(w.ctx, &core.Claim{Provider: "main", Limit: 1}), payment.Unavailable)
	check(w.reconfigure("main", other, core.Bind{Confirm: "main", Was: "main"}))
	w.step()
	w.is("w", "SUCCEEDED")
	check(w.reconfigure("main", unchanged, core.Bind{}))
}

func TestPlayMoneyNeverMeetsALiveProvider(t *testing.T) {
	w := newWorld(t, books.Traits{})
	refused(t, w.reconfigure("main", func(traits *provider.Traits) { traits.Live = true }, core.Bind{}), payment.Conflict)
	refused(t, w.reconfigure("main", unchanged, core.Bind{Sandbox: true}), payment.Conflict)
}

func TestATaxIDIsRefusedWhereNobodyWouldCheckIt(t *testing.T) {
	w := newWorld(t, books.Traits{})
	check(w.reconfigure("main", func(traits *provider.Traits) { traits.ChecksPayee, traits.ChecksPayer = false, false }, core.Bind{}))
	refused(t, errOf(w.Withdraw(w.ctx, payment.WithdrawalRequest{ExternalID: "w", Amount: 1, PixKey: payee, TaxID: books.DefaultPayer})), payment.InvalidRequest)
	refused(t, errOf(w.Deposit(w.ctx, payment.DepositRequest{ExternalID: "d", Amount: 1, TaxID: books.DefaultPayer})), payment.InvalidRequest)
}

func TestWithNoKeyMemoryASendInDoubtIsNeverRepeated(t *testing.T) {
	w := funded(t, books.Traits{})
	check(w.reconfigure("main", func(traits *provider.Traits) { traits.KeyMemory = 0 }, core.Bind{}))
	w.adapter.Script(direct.Send, direct.RateLimited, direct.LostRequest)
	w.run(time.Hour)
	w.sent(2)
	w.cases(payment.CaseKeyMemoryPassed)
}
