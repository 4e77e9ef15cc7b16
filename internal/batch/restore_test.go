package batch

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/backup"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

// backUp gives a function that ends this world, and opens the backup in recovery at the same provider.
func (w *world) backUp() (restore func() *world) {
	saved := filepath.Join(w.t.TempDir(), "backup.db")
	must(0, backup.Copy(w.ctx, w.database, saved))
	return func() *world {
		w.engine.Close()
		return openWorld(w.t, saved, w.bank, core.Recover{})
	}
}

func (w *world) resume() { w.do(&core.Resume{Epoch: must(w.store.Gateway(w.ctx)).Epoch}) }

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
			w.bank.Script(direct.Lookup, direct.LostRequest)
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

func TestARowThatFailedForFundsAndWasPaidAnotherWayIsNotPaidAgain(t *testing.T) {
	for name, storedFirst := range map[string]bool{"backup before the batch": false, "backup before its first row": true} {
		t.Run(name, func(t *testing.T) {
			const file = "Chave Pix;Valor;Carteira\na@example.com;1,00;ana\nb@example.com;1,00;ana\n"
			w := newWorld(t)
			w.fundAna(100)
			if storedFirst {
				w.pay("maio", file)
			}
			restore := w.backUp()
			w.pay("maio", file)
			equal(t, w.finish("maio").Failed, rows(1))
			told := must(ReadResult(w.resultFile()))
			w.fundAna(1000)
			w.pay("maio-rest", "Chave Pix;Valor;Carteira\nb@example.com;1,00;ana\n")
			w.finish("maio-rest")

			w = restore()
			w.fundAna(1000) // The backend repeats its top-up, so the row would now have its funds.
			must(w.round(w.ctx))
			equal(t, must(w.store.Gateway(w.ctx)).LastOperation, 2)
			if storedFirst {
				equal(t, w.get("maio").State, payment.BatchHeld)
			}
			refused(t, payment.Conflict, "restored")(w.try("maio", file, w.preview("maio", file).Confirmation()))
			must(w.engine.Cancel(w.ctx, told.Unpaid[0]))
			equal(t, w.pay("maio", file), storedFirst)
			w.resume()
			b := w.finish("maio")
			equal(t, [2]payment.Tally{b.Succeeded, b.Cancelled}, [2]payment.Tally{rows(1), rows(1)})
			w.paidOnce(2)
		})
	}
}

func TestAHeldBatchOutlastsResumeAndThenPaysTheRest(t *testing.T) {
	const count = 2*chunkRows + 1
	w, file := newWorld(t), sellers(count)
	w.do(core.Pause{}) // so that the backup holds no claim, which would have to lapse
	w.pay("maio", file)
	must(w.round(w.ctx))
	restore := w.backUp()
	w.resume()
	must(w.round(w.ctx))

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
	forgetful := books.New(books.Options{Traits: books.Traits{KeyMemory: time.Microsecond}})
	w, file := openWorld(t, filepath.Join(t.TempDir(), "pixonce.db"), direct.New(forgetful, direct.Options{}), core.Recover{}), sellers(1)
	confirmed := w.preview("junho", file).Confirmation()
	confirmed.NeverGiven = true
	refused(t, payment.Conflict, "restored")(w.try("junho", file, confirmed))
	w.resume()
	must(w.try("junho", file, confirmed))
	equal(t, w.finish("junho").Succeeded, rows(1))
	w.paidOnce(1)
}
