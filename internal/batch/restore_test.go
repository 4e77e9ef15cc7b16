package batch

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/backup"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

// backUp gives a function that ends this world, and opens the backup in recovery. It does so with the same
// account, unless it is given others.
func (w *world) backUp() (restore func(accounts ...engine.Provider) *world) {
	saved := filepath.Join(w.t.TempDir(), "backup.db")
	must(0, backup.Copy(w.ctx, w.database, saved))
	return func(accounts ...engine.Provider) *world {
		w.engine.Close()
		if accounts == nil {
			accounts = []engine.Provider{account("main", w.bank)}
		}
		return openConfigured(w.t, saved, engine.Config{Providers: accounts}, core.Recover{FromBackup: true})
	}
}

// resume compares nothing with the providers, like an admin who forces it, so the batch's own guards are tested.
func (w *world) resume() { w.do(w.resumption()) }

func (w *world) resumption() *core.Resume {
	resume := &core.Resume{Epoch: must(w.store.Gateway(w.ctx)).Epoch, ComparedAt: math.MaxInt64}
	for _, policy := range w.engine.Rules().Providers {
		resume.Checks = append(resume.Checks, payment.ProviderCheck{Provider: policy.Name})
	}
	return resume
}

// allRowsAre waits until the result of "maio" gives every row one reason.
func (w *world) allRowsAre(reason string) {
	w.t.Helper()
	w.roundsUntil(func() bool {
		return !slices.ContainsFunc(w.result(), func(row []string) bool { return row[3] != reason })
	})
}

func TestGivenAgainAfterARestoreNothingIsSentTwice(t *testing.T) {
	for name, resumeFirst := range map[string]bool{"in recovery": false, "after resume": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			restore := w.backUp()
			// The wallet's funds came after the backup, so the restored balance is behind.
			const file = "Chave Pix;Valor;Carteira\na@example.com;1,00\nb@example.com;1,00;ana\n"
			w.fundAna(100)
			w.pay("maio", file)
			w.finish("maio")

			if w = restore(); resumeFirst {
				w.resume()
			}
			refused(t, payment.Conflict, "restored")(w.try("maio", file, w.preview("maio", file).Confirmation()))
			w.pay("maio", file)
			w.bank.Script(direct.Lookup, direct.LostRequest, direct.LostRequest)
			must(w.round(w.ctx))
			equal(t, strings.Contains(w.get("maio").Waiting, "no clear answer"), true)
			equal(t, w.finish("maio").Succeeded, rows(2))
			equal(t, w.get("maio").Waiting, "")
			equal(t, w.bank.Calls(direct.Send), 2)
			equal(t, len(must(w.engine.Cases(w.ctx, false, payment.Paging{})).Data), 0)
			w.paidOnce(2)
		})
	}
}

func TestRowsPaidAtOneAccountAreNotPaidAtTheNewDefault(t *testing.T) {
	for name, resumeFirst := range map[string]bool{"in recovery": false, "after resume": true} {
		t.Run(name, func(t *testing.T) {
			w, file := newWorld(t), sellers(10)
			restore := w.backUp()
			w.pay("maio", file)
			w.finish("maio")

			second := direct.New(books.New(books.Options{FirstSerial: 1 << 32}), direct.Options{Account: "second"})
			if w = restore(account("second", second), account("main", w.bank)); resumeFirst {
				w.resume()
			}
			w.pay("maio", file)
			w.resume()
			equal(t, w.finish("maio").Succeeded, rows(10))
			equal(t, second.Calls(direct.Send), 0)
			w.paidOnce(10)
		})
	}
}

func TestThe35DaysCountFromResumeHoweverOldTheBackupIs(t *testing.T) {
	const day = 24 * time.Hour
	var age atomic.Int64
	age.Store(int64(2 * day))
	ledger := books.New(books.Options{
		Traits: books.Traits{KeyMemory: day}, Now: func() time.Time { return time.Now().Add(-time.Duration(age.Load())) },
	})
	w, file := openWorld(t, filepath.Join(t.TempDir(), "pixonce.db"), direct.New(ledger, direct.Options{})), sellers(10)
	restore := w.backUp()
	w.pay("maio", file)
	w.finish("maio")

	age.Store(0)
	w = restore()
	w.do(core.Recover{AsOf: now().Add(-36 * day)})
	w.resume()
	refused(t, payment.Conflict, "restored")(w.try("maio", file, w.preview("maio", file).Confirmation()))
	w.pay("maio", file)
	w.allRowsAre("review")
	w.roundsUntil(func() bool { return w.get("maio").Waiting == waitsForReview })
	w.paidOnce(10)
}

func TestRowsThatWereAllOperationsAtTheBackupWaitUntilTheBatchIsGivenAgain(t *testing.T) {
	w, file := newWorld(t), sellers(3)
	w.do(core.Pause{})
	w.pay("maio", file)
	must(w.round(w.ctx))
	equal(t, w.get("maio").Waiting, waitsForPause)

	w = w.backUp()()
	w.resume()
	w.allRowsAre("approval unconfirmed")
	equal(t, w.get("maio").State, payment.BatchHeld)
	w.paidOnce(0)
	refused(t, payment.Conflict, "restored")(w.try("maio", file, w.preview("maio", file).Confirmation()))
	equal(t, w.pay("maio", file), true)
	equal(t, w.finish("maio").Succeeded, rows(3))
	w.paidOnce(3)
}

func TestResumingWithNothingLostLetsAHeldBatchGoOn(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		const count = chunkRows + 1
		w := openWorld(t, database, newBank())
		w.do(core.Pause{})
		w.pay("maio", sellers(count))
		must(w.round(w.ctx))
		w.do(core.Recover{})
		must(w.round(w.ctx))
		equal(t, w.get("maio").State, payment.BatchHeld)

		resume := w.resumption()
		resume.NothingLost = true
		w.do(resume)
		equal(t, w.finish("maio").Succeeded, rows(count))
		w.paidOnce(count)
	})
}

func TestARewindNoticedInTheMiddleOfFeedingStopsTheFeeder(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		const count = chunkRows + 1
		w, file := openWorld(t, database, newBank()), sellers(count)
		w.pay("maio", file)
		must(w.round(w.ctx))
		// The feeder has found the batch running, and the sign comes before its commit.
		running := must(w.store.Payout(w.ctx, "maio"))
		w.do(core.Recover{})
		refused(t, payment.Unavailable, "give the same file again")(nil, w.feed(w.ctx, running))
		w.resume()
		must(w.round(w.ctx))
		equal(t, w.get("maio").State, payment.BatchHeld)
		equal(t, must(w.store.Gateway(w.ctx)).LastOperation, chunkRows)

		w.pay("maio", file)
		equal(t, w.finish("maio").Succeeded, rows(count))
		w.paidOnce(count)
	})
}

func guardedWorld(t *testing.T, bank *direct.Adapter) *world {
	config := engine.Config{GuardHistory: true, Providers: []engine.Provider{account("main", bank)}}
	return openConfigured(t, filepath.Join(t.TempDir(), "pixonce.db"), config)
}

func TestANewDatabaseDoesNotPayTheBatchOfALostOneAgain(t *testing.T) {
	const file = "ID;Chave Pix;Valor;Carteira\nnamed;a@example.com;1,00\n;b@example.com;1,00\n;c@example.com;1,00;ana\n"
	w := guardedWorld(t, newBank())
	w.fundAna(100)
	w.pay("maio", file)
	w.finish("maio")
	w.engine.Close()

	w = guardedWorld(t, w.bank)
	w.pay("maio", file)
	equal(t, w.finish("maio").Succeeded, rows(3))
	equal(t, w.bank.Calls(direct.Send), 3)
	w.paidOnce(3)
}

func TestABatchSaysWhenItWaitsForAPerson(t *testing.T) {
	w := newWorld(t)
	w.do(core.Recover{})
	w.fundAna(100)
	w.pay("maio", "Chave Pix;Valor;Carteira\na@example.com;1,00;ana\n")
	must(w.round(w.ctx))
	equal(t, w.get("maio").Waiting, waitsForRecovery)

	// A withdrawal that the database had lost turns out to have spent the wallet's balance.
	lost := payment.WithdrawalRequest{ExternalID: uuid.NewString(), PixKey: "lost@example.com", Amount: 100, Wallet: "ana"}
	other := openWorld(t, filepath.Join(t.TempDir(), "other.db"), w.bank)
	other.fundAna(100)
	for _, node := range []*world{other, w} {
		must(node.engine.Withdraw(w.ctx, lost))
		equal(t, must(node.engine.Operation(w.ctx, lost.ExternalID, time.Minute)).Status, payment.Succeeded)
	}
	w.resume()
	w.allRowsAre("approval overdrawn")
	w.roundsUntil(func() bool { return w.get("maio").Waiting == waitsForApproval })
	w.fundAna(100)
	equal(t, w.finish("maio").Waiting, "")
	w.paidOnce(2)
}

func TestAHeldBatchOutlastsResumeAndThenPaysTheRest(t *testing.T) {
	const count = 2*chunkRows + 1
	w, file := newWorld(t), sellers(count)
	w.do(core.Pause{}) // so that the backup holds no claim, which would have to lapse
	w.pay("maio", file)
	must(w.round(w.ctx))
	restore := w.backUp()
	w.resume()
	w.roundsUntil(func() bool { return w.get("maio").Succeeded.Count >= chunkRows })

	w = restore()
	w.resume()
	w.roundsUntil(func() bool { return w.get("maio").Succeeded.Count == chunkRows })
	equal(t, w.get("maio").State, payment.BatchHeld)
	equal(t, must(w.store.Gateway(w.ctx)).LastOperation, chunkRows)
	w.pay("maio", file)
	equal(t, w.finish("maio").Succeeded, rows(count))
	equal(t, w.bank.Calls(direct.Send), count)
	w.paidOnce(count)
}

func TestInRecoveryARowThatLacksFundsWaitsAndIsNotFailed(t *testing.T) {
	w := newWorld(t)
	w.do(core.Recover{})
	w.pay("maio", "Chave Pix;Valor;Carteira\na@example.com;1,00;ana\n")
	for range 2 {
		must(w.round(w.ctx))
		equal(t, strings.HasPrefix(w.get("maio").Waiting, "line 2: after a restore the balances may be behind"), true)
		w.resume()
	}
	w.fundAna(100)
	equal(t, w.finish("maio").Succeeded, rows(1))
	w.paidOnce(1)
}

func TestARowGivenInRecoveryAndFedAfterItIsNotSentPastTheKeysMemory(t *testing.T) {
	for name, storedFirst := range map[string]bool{"new to the backup": false, "held": true} {
		t.Run(name, func(t *testing.T) {
			forgetful := books.New(books.Options{Traits: books.Traits{KeyMemory: time.Microsecond}})
			w, file := openWorld(t, filepath.Join(t.TempDir(), "pixonce.db"), direct.New(forgetful, direct.Options{})), sellers(1)
			if storedFirst {
				w.pay("maio", file)
			}
			restore := w.backUp()
			w.pay("maio", file)
			w.finish("maio")

			w = restore()
			w.pay("maio", file)
			w.resume()
			w.roundsUntil(func() bool { row := w.result()[0]; return row[2] != "PENDING" || row[3] == "review" })
			w.paidOnce(1)
		})
	}
}

func TestABatchThatAllHaveForgottenIsNotPaidAgainAfterResume(t *testing.T) {
	for name, file := range map[string]string{"from the business": sellers(1), "from a wallet": "Chave Pix;Valor;Carteira\na@example.com;1,00;ana\n"} {
		t.Run(name, func(t *testing.T) {
			forgetful := books.New(books.Options{Traits: books.Traits{KeyMemory: time.Microsecond}})
			w := openWorld(t, filepath.Join(t.TempDir(), "pixonce.db"), direct.New(forgetful, direct.Options{}))
			w.fundAna(100)
			equal(t, w.preview("maio", file).AfterRestore, false)
			restore := w.backUp()
			w.pay("maio", file)
			w.finish("maio")

			w = restore()
			w.resume()
			refused(t, payment.Conflict, "never given before")(w.try("maio", file, w.preview("maio", file).Confirmation()))

			w.pay("maio", file)
			w.roundsUntil(func() bool { row := w.result()[0]; return row[2] != "PENDING" || row[3] == "review" })
			w.paidOnce(1)
		})
	}
}

func TestABatchThatWasNeverGivenIsSentOnlyOnceRecoveryHasEnded(t *testing.T) {
	// The rewind is older than the provider's memory, so a row that might have been given before would go to review.
	forgetful := direct.New(books.New(books.Options{Traits: books.Traits{KeyMemory: time.Hour}}), direct.Options{})
	w, file := openWorld(t, filepath.Join(t.TempDir(), "pixonce.db"), forgetful, core.Recover{AsOf: now().Add(-2 * time.Hour)}), sellers(1)
	confirmed := w.preview("junho", file).Confirmation()
	confirmed.NeverGiven = true
	refused(t, payment.Conflict, "restored")(w.try("junho", file, confirmed))
	w.resume()
	must(w.try("junho", file, confirmed))
	equal(t, w.finish("junho").Succeeded, rows(1))
	w.paidOnce(1)
}
