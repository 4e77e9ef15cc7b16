package batch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
)

const twoFromAna = "ID;Chave Pix;Valor;Carteira\nw1;a@example.com;1,00;ana\nw2;b@example.com;1,00;ana\n"

func (w *world) previewWith(file, result string) (payment.BatchPreview, error) {
	return w.PreviewFiles(w.ctx, "maio", InMemory(payment.BatchUpload{Payouts: []byte(file), Result: []byte(result)}))
}

func (w *world) tryWith(file, result string, confirmed payment.BatchConfirmation) (payment.Batch, error) {
	stored, _, err := w.PayFiles(w.ctx, "maio", InMemory(payment.BatchUpload{Payouts: []byte(file), Result: []byte(result)}), confirmed, "dora")
	return stored, err
}

// confirmWith gives the confirmation of a file and its result, once their preview asks for no more waiting.
func (w *world) confirmWith(file, result string) payment.BatchConfirmation {
	for {
		if preview := must(w.previewWith(file, result)); preview.Result.WaitSeconds == 0 {
			return preview.Confirmation()
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func TestARowThatFailedForFundsAndWasPaidAnotherWayIsNotPaidAgain(t *testing.T) {
	const rest = "Chave Pix;Valor;Carteira\nb@example.com;1,00;ana\n"
	for _, storedFirst := range []bool{false, true} {
		for _, resumeFirst := range []bool{false, true} {
			t.Run(fmt.Sprintf("stored before the backup %t, given after resume %t", storedFirst, resumeFirst), func(t *testing.T) {
				w := newWorld(t)
				w.fundAna(100)
				if storedFirst {
					w.pay("maio", twoFromAna)
				}
				restore := w.backUp()
				w.pay("maio", twoFromAna)
				equal(t, w.finish("maio").Failed, rows(1))
				result := string(w.resultFile())
				w.fundAna(1000)
				w.pay("maio-rest", rest)
				w.finish("maio-rest")

				w = restore()
				w.fundAna(1000) // The backend repeats its top-up, so the row would now have its funds.
				if resumeFirst {
					w.resume()
				}
				must(w.round(w.ctx))
				refused(t, payment.Conflict, "result file")(w.try("maio", twoFromAna, w.preview("maio", twoFromAna).Confirmation()))
				equal(t, must(w.previewWith(twoFromAna, result)).Result.Unpaid, rows(1))
				must(w.tryWith(twoFromAna, result, w.confirmWith(twoFromAna, result)))
				equal(t, must(w.store.AuditLines(w.ctx, 99, 1))[0].Detail, "2 rows, R$ 2,00; confirmed after a restore, with a result file: 1 unpaid")
				w.pay("maio-rest", rest)
				w.resume()
				b := w.finish("maio")
				equal(t, [2]payment.Tally{b.Succeeded, b.Cancelled}, [2]payment.Tally{rows(1), rows(1)})
				equal(t, w.finish("maio-rest").Succeeded, rows(1))
				w.paidOnce(2)
			})
		}
	}
}

func TestARowThatWasOpenAtTheBackupAndThenCancelledStaysCancelled(t *testing.T) {
	w, file := newWorld(t), sellers(2)
	w.do(core.Pause{})
	w.pay("maio", file)
	must(w.round(w.ctx))
	restore := w.backUp()
	must(w.engine.Cancel(w.ctx, w.result()[1][1]))
	w.resume()
	w.finish("maio")
	result := string(w.resultFile())

	w = restore()
	must(w.tryWith(file, result, w.confirmWith(file, result)))
	w.resume()
	equal(t, w.finish("maio").Cancelled, rows(1))
	w.paidOnce(1)
}

func TestAResultMustBeTheWholeOfThisBatchAndWhatWasConfirmed(t *testing.T) {
	const paid, header = "w1;SUCCEEDED\n", "externalId;status\n"
	const failed, pending = header + paid + "w2;FAILED\n", header + paid + "w2;PENDING\n"
	w := newWorld(t)
	w.do(core.Recover{})
	w.resume()
	for result, cause := range map[string]string{
		header + paid + "w3;FAILED\n": "of another batch: the id on its line 3",
		header + paid + ";FAILED\n":   "of another batch: the id on its line 3",
		header + paid + paid:          "line 3 repeats an id",
		header + paid:                 "no status for line 3",
		header + paid + "w2;\n":       "no status for line 3",
	} {
		refused(t, payment.InvalidRequest, cause)(w.previewWith(twoFromAna, result))
	}
	confirmed := w.confirmWith(twoFromAna, failed)
	refused(t, payment.Conflict, "not the one that was confirmed")(w.tryWith(twoFromAna, pending, confirmed))
	confirmed.NeverGiven = true
	refused(t, payment.Conflict, "was given before")(w.tryWith(twoFromAna, failed, confirmed))
	confirmed.NeverGiven, confirmed.AfterRestore = false, true
	refused(t, payment.Conflict, "result file is missing")(w.try("maio", twoFromAna, confirmed))

	confirmed = w.confirmWith(twoFromAna, pending)
	refused(t, payment.Conflict, "rows still pending: 1")(w.tryWith(twoFromAna, pending, confirmed))
	equal(t, must(w.store.Gateway(w.ctx)).LastOperation, 0)
	equal(t, len(must(w.List(w.ctx, payment.Paging{})).Data), 0)
	confirmed.AfterRestore = true
	must(w.tryWith(twoFromAna, pending, confirmed))
}

func TestNothingIsStoredOrAskedUntilTheCoreTakesCancels(t *testing.T) {
	const result = "externalId;status\nw1;SUCCEEDED\nw2;FAILED\n"
	slow := account("main", newBank())
	slow.PollInterval, slow.Timeout = time.Minute, 7*time.Minute
	w := openConfigured(t, t.TempDir()+"/pixonce.db", engine.Config{Providers: []engine.Provider{slow}}, core.Recover{})
	refused(t, payment.Unavailable, "repeat this one in 2")(w.tryWith(twoFromAna, result, must(w.previewWith(twoFromAna, result)).Confirmation()))
	equal(t, w.bank.Calls(direct.Lookup), 0)
	refused(t, payment.NotFound, "no batch")(w.Get(w.ctx, "maio"))

	foretold := w.engine.Rules().LandedAt(new(must(w.store.Gateway(w.ctx)))).UTC().Format("15:04:05 UTC")
	refused(t, payment.Unavailable, foretold)(w.engine.Cancel(w.ctx, "w2"))
}

func TestManyUnpaidRowsShareCommitsAndAnOutageStoresNoBatch(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		const count = chunkRows + 10
		file, result := "ID;Chave Pix;Valor\n", "externalId;status\n"
		for i := range count {
			file += fmt.Sprintf("w%d;loja%[1]d@example.com;1,00\n", i)
			result += fmt.Sprintf("w%d;FAILED\n", i)
		}
		w := openWorld(t, database, newBank(), core.Recover{})
		confirmed := w.confirmWith(file, result)
		commits := must(w.store.Gateway(w.ctx)).Commits
		w.bank.Script(direct.Lookup, direct.LostRequest)
		refused(t, payment.Unavailable, "could not be cancelled")(w.tryWith(file, result, confirmed))
		refused(t, payment.NotFound, "no batch")(w.Get(w.ctx, "maio"))

		must(w.tryWith(file, result, confirmed))
		if spent := must(w.store.Gateway(w.ctx)).Commits - commits; spent > count/10 {
			t.Errorf("%d cancels took %d commits", count, spent)
		}
		w.resume()
		equal(t, w.finish("maio").Cancelled, rows(count))
		w.paidOnce(0)
	})
}

func TestARowReportedAsUnpaidThatTheProviderPaidIsBookedAndPointedOut(t *testing.T) {
	w, file := newWorld(t), sellers(2)
	restore := w.backUp()
	w.pay("maio", file)
	w.finish("maio")
	result := strings.Replace(string(w.resultFile()), "SUCCEEDED", "FAILED", 1)

	w = restore()
	equal(t, fmt.Sprint(must(w.tryWith(file, result, w.confirmWith(file, result))).TooLate), "[2]")
	equal(t, w.finish("maio").Succeeded, rows(2))
	w.paidOnce(2)
}

func TestWithNoResultThePreviewPointsAtRowsThatAnotherWithdrawalPays(t *testing.T) {
	w := newWorld(t)
	must(w.engine.Withdraw(w.ctx, payment.WithdrawalRequest{ExternalID: "last-month", PixKey: "a@example.com", Amount: 100}))
	must(w.engine.Operation(w.ctx, "last-month", time.Minute))
	w = w.backUp()()
	must(w.engine.Withdraw(w.ctx, payment.WithdrawalRequest{ExternalID: "by-hand", PixKey: "b@example.com", Amount: 100}))
	noted(t, w.preview("maio", twoFromAna).PaidElsewhere, "withdrawal by-hand pays the same amount to the same key; this row's id is w2", 3)
	w.roundsUntil(func() bool { _, err := w.engine.Cancel(w.ctx, "w2"); return err == nil })
	noted(t, w.preview("maio", twoFromAna).PaidElsewhere, "")
}

func TestALostDatabaseTakesAResultOnlyOnceItsLossIsDeclared(t *testing.T) {
	w, began := guardedWorld(t, newBank()), now()
	w.fundAna(100)
	w.pay("maio", twoFromAna)
	w.finish("maio")
	result := string(w.resultFile())
	w.engine.Close()

	w = guardedWorld(t, w.bank)
	w.fundAna(1000)
	refused(t, payment.Conflict, "recover --as-of")(w.previewWith(twoFromAna, result))
	w.do(core.Recover{AsOf: began})
	must(w.tryWith(twoFromAna, result, w.confirmWith(twoFromAna, result)))
	w.resume()
	equal(t, w.finish("maio").Cancelled, rows(1))
	w.paidOnce(1)
}
