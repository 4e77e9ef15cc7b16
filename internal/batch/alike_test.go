package batch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/payment"
)

const (
	walletHead = "Chave Pix;Valor;Carteira\n"
	paidRows   = "a@example.com;1,00;ana\nb@example.com;1,00;ana\n"
	failedRows = "c@example.com;1,00;ana\nd@example.com;1,00;ana\n"
)

// halfPaid has paid paidRows as "maio", and has had no funds for failedRows.
func halfPaid(t *testing.T) *world {
	w := newWorld(t)
	w.fundAna(250)
	noted(t, w.preview("maio", walletHead+paidRows+failedRows).Warnings, "this row will fail", 4, 5)
	w.pay("maio", walletHead+paidRows+failedRows)
	equal(t, w.finish("maio").Failed, rows(2))
	w.fundAna(1000)
	return w
}

func TestOnlyRowsThatWerePaidRaiseALookAlike(t *testing.T) {
	w := halfPaid(t)
	equal(t, len(w.preview("resto", walletHead+failedRows).LookAlikes), 0)
	alike := w.preview("junho", sellers(50)+"c@example.com;1,00\nb@example.com;1,00\n").LookAlikes
	equal(t, fmt.Sprint(len(alike), alike[0].Shared, alike[0].Lines), "1 1 [53]")
}

func TestAConfirmationCoversOnlyTheLookAlikesThatWereShown(t *testing.T) {
	for name, file := range map[string]string{"none shown": walletHead + failedRows, "one shown": walletHead + paidRows + failedRows} {
		t.Run(name, func(t *testing.T) {
			w := halfPaid(t)
			mine, theirs := w.preview("mine", file).Confirmation(), w.preview("theirs", file).Confirmation()
			mine.LookAlikes, theirs.LookAlikes = true, true
			equal(t, must(w.try("theirs", file, theirs)), false)
			refused(t, payment.Conflict, "are now theirs")(w.try("mine", file, mine))
			// A caller that lost the reply repeats the same confirmation.
			equal(t, must(w.try("theirs", file, theirs)), true)
			equal(t, w.finish("theirs").Succeeded, rows(theirs.Count))
			equal(t, len(w.bank.Books().Movements(0)), 2+int(theirs.Count))

			w.pay("mine", file)
			equal(t, strings.Contains(must(w.store.AuditLines(w.ctx, 99, 1))[0].Detail, "though like theirs"), true)
		})
	}
}

func TestAFailedRowIsToldToTakeANewID(t *testing.T) {
	const file = "ID;Chave Pix;Valor;Carteira\nw1;a@example.com;1,00;\nw2;b@example.com;1,00;ana\n"
	w := newWorld(t)
	w.pay("maio", file)
	w.finish("maio")
	faults := w.preview("resto", file).Errors
	noted(t, faults[:1], "remove the row", 2)
	noted(t, faults[1:], "give it a new id", 3)
}

func TestAFileIsReadWithinTheBudget(t *testing.T) {
	w := newWorld(t)
	w.memory = budget.New(8 << 20)
	refused(t, payment.Unavailable, "no memory")(w.Preview(w.ctx, "maio", strings.NewReader(sellers(10_000))))
	equal(t, w.preview("maio", sellers(10)).Count, 10)
	equal(t, w.memory.Used(), 0)
}
