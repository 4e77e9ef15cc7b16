package batch

import (
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/payment"
)

// rereading is a file, how a first run read it, and how it is read when it is given again.
type rereading struct {
	file          string
	before, after payment.BatchChoices
}

func ignoring(titles ...string) payment.BatchChoices {
	return payment.BatchChoices{IgnoreColumns: titles}
}

func mapping(pairs ...string) payment.BatchChoices { return payment.BatchChoices{Columns: pairs} }

func twoRowsWith(title, first, second string) string {
	return "Chave Pix;Valor;" + title + "\na@example.com;1,00;" + first + "\nb@example.com;1,00;" + second + "\n"
}

var rereadings = map[string]rereading{
	"a wallet":           {file: twoRowsWith("Carteira do vendedor", "ana", ""), before: ignoring("Carteira do vendedor")},
	"a description":      {twoRowsWith("Histórico", "Frete", "Maio"), ignoring("Histórico"), mapping("description=Histórico")},
	"an id":              {file: twoRowsWith("ID integração", "w1", ""), before: ignoring("ID integração")},
	"a chosen id":        {twoRowsWith("Código", "w1", "w2"), ignoring("Código"), mapping("externalId=Código")},
	"an id, now ignored": {file: twoRowsWith("ID", "1", "2"), after: ignoring("ID")},
	"an id both times":   {file: twoRowsWith("ID integração", "w1", "w2")},
}

func (w *world) give(file string, result []byte, choices payment.BatchChoices) (replayed bool, err error) {
	source := InMemory(payment.BatchUpload{Payouts: []byte(file), Result: result, Choices: choices})
	preview, err := w.PreviewFiles(w.ctx, "maio", source)
	if err != nil {
		return false, err
	}
	confirmed := preview.Confirmation()
	confirmed.AfterRestore = preview.NeedsAfterRestore()
	_, replayed, err = w.PayFiles(w.ctx, "maio", source, confirmed, "dora")
	return replayed, err
}

func (w *world) outwaitLateRequests() {
	gateway := must(w.store.Gateway(w.ctx))
	time.Sleep(w.engine.Rules().LandedAt(&gateway).Sub(now()) + time.Millisecond)
}

func TestAFileThatIsReadAnotherWayPaysNothingTwice(t *testing.T) {
	for name, c := range rereadings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.fundAna(100)
			restores := [2]func(...engine.Provider) *world{w.backUp(), w.backUp()}
			must(w.give(c.file, nil, c.before))
			w.finish("maio")
			equal(t, must(w.give(c.file, nil, c.after)), true)

			for i, result := range [][]byte{nil, w.resultFile()} {
				restored := restores[i]()
				restored.resume()
				restored.outwaitLateRequests()
				must(restored.give(c.file, result, c.after))
				equal(t, restored.finish("maio").Succeeded, rows(2))
				restored.paidOnce(2)
			}
		})
	}
}

func TestNoIDIsChosenWithoutTheProvidersAnswer(t *testing.T) {
	c, w := rereadings["an id"], newWorld(t)
	w = w.backUp()()
	w.outwaitLateRequests()
	w.bank.Script(direct.Lookup, direct.LostRequest)
	refused(t, payment.Unavailable, "under other ids")(w.give(c.file, nil, c.after))
	must(w.give(c.file, nil, c.after))
	equal(t, w.result()[0][1], "w1")
}

func TestAHeldBatchGoesOnOnlyAsItWasRead(t *testing.T) {
	c, w := rereadings["a wallet"], newWorld(t)
	must(w.give(c.file, nil, c.before))
	w = w.backUp()()
	w.resume()
	refused(t, payment.Conflict, "ignore only these columns: Carteira do vendedor")(w.give(c.file, nil, c.after))
	must(w.give(c.file, nil, c.before))
	equal(t, w.finish("maio").Succeeded, rows(2))
}
