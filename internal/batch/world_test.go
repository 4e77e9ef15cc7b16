package batch

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

var quiet = slog.New(slog.DiscardHandler)

// world is a node on a real database, and a provider with its own books. Nothing is fed until the
// test takes a round.
type world struct {
	*Service
	t        testing.TB
	ctx      context.Context
	database string
	// bank is the default account among banks.
	bank  *direct.Adapter
	banks []*direct.Adapter
}

func newBank() *direct.Adapter { return direct.New(books.New(books.Options{}), direct.Options{}) }

func newWorld(t testing.TB) *world {
	return openWorld(t, filepath.Join(t.TempDir(), "pixonce.db"), newBank())
}

func openWorld(t testing.TB, database string, bank *direct.Adapter, first ...core.Command) *world {
	return openConfigured(t, database, engine.Config{Providers: []engine.Provider{account("main", bank)}}, first...)
}

// account has times so short that an absence counts about half a second after a recovery begins.
func account(name string, bank *direct.Adapter) engine.Provider {
	return engine.Provider{Name: name, Adapter: noPayeeCheck{bank}, Timeout: 100 * time.Millisecond, PollInterval: 10 * time.Millisecond}
}

func openConfigured(t testing.TB, database string, config engine.Config, first ...core.Command) *world {
	w := &world{t: t, ctx: t.Context(), database: database}
	for _, p := range config.Providers {
		w.banks = append(w.banks, p.Adapter.(noPayeeCheck).Adapter)
	}
	w.bank = w.banks[0]
	db := must(store.Open(w.ctx, database, store.Options{}))
	config.Store, config.Logger, config.Serves = db, quiet, true
	e := engine.Start(config)
	t.Cleanup(func() {
		e.Close()
		if verdict, err := db.Verify(context.Background()); err != nil || len(verdict.Violations) > 0 {
			t.Errorf("verify: %v %v", verdict.Violations, err)
		}
		db.Close()
	})
	w.Service = New(e, budget.Bulk, quiet)
	w.rechecks.SetLimit(rate.Inf)
	for _, command := range append(first, core.Bind{}) {
		w.do(command)
	}
	e.Dispatch()
	return w
}

type noPayeeCheck struct{ *direct.Adapter }

func (a noPayeeCheck) Traits() provider.Traits {
	traits := a.Adapter.Traits()
	traits.ChecksPayee = false
	return traits
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) do(command core.Command) { must(0, w.engine.Do(w.ctx, command)) }

func (w *world) fundAna(amount pix.Amount) {
	must(w.engine.Transfer(w.ctx, payment.TransferRequest{ExternalID: uuid.NewString(), From: payment.Business, To: "ana", Amount: amount}))
}

// sellers is a file that pays n sellers R$ 1,00 each.
func sellers(n int) string {
	var file strings.Builder
	file.WriteString("Chave Pix;Valor\n")
	for i := range n {
		fmt.Fprintf(&file, "loja%d@example.com;1,00\n", i)
	}
	return file.String()
}

func (w *world) preview(name, file string) payment.BatchPreview {
	return must(w.Preview(w.ctx, name, strings.NewReader(file)))
}

func (w *world) try(name, file string, confirmed payment.BatchConfirmation) (bool, error) {
	_, replayed, err := w.Pay(w.ctx, name, strings.NewReader(file), confirmed, "dora")
	return replayed, err
}

// pay confirms all that the preview shows.
func (w *world) pay(name, file string) (replayed bool) {
	preview := w.preview(name, file)
	confirmed := preview.Confirmation()
	confirmed.Twins, confirmed.LookAlikes, confirmed.AfterRestore = true, true, preview.AfterRestore
	return must(w.try(name, file, confirmed))
}

func (w *world) get(name string) payment.Batch { return must(w.Get(w.ctx, name)) }

func (w *world) roundsUntil(condition func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !condition(); {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up; the open batches are %+v", must(w.Open(w.ctx)))
		}
		if !must(w.round(w.ctx)) {
			time.Sleep(5 * time.Millisecond)
		}
	}
}

func (w *world) finish(name string) payment.Batch {
	w.t.Helper()
	w.roundsUntil(func() bool { return w.get(name).State == payment.BatchDone })
	return w.get(name)
}

func (w *world) resultFile() []byte {
	var out bytes.Buffer
	must(0, w.WriteResult(w.ctx, "maio", &out, nil))
	return out.Bytes()
}

// result gives the rows of the batch "maio".
func (w *world) result() [][]string {
	reader := csv.NewReader(bytes.NewReader(w.resultFile()))
	reader.Comma = ';'
	return must(reader.ReadAll())[1:]
}

// paidOnce requires, by the providers' own books, that this many payees were paid, each once.
func (w *world) paidOnce(payees int) {
	w.t.Helper()
	paid := map[string]bool{}
	for _, bank := range w.banks {
		for _, m := range bank.Books().Movements(0) {
			if paid[m.PixKey] {
				w.t.Fatalf("%s was paid twice", m.PixKey)
			}
			paid[m.PixKey] = true
		}
	}
	equal(w.t, len(paid), payees)
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func refused(t testing.TB, code payment.Code, phrase string) func(any, error) {
	return func(_ any, err error) {
		t.Helper()
		if payment.CodeOf(err) != code || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got %v (%s), want %s with %q", err, payment.CodeOf(err), code, phrase)
		}
	}
}

// noted requires exactly these lines to have a note, each with the phrase.
func noted(t testing.TB, notes []payment.LineNote, phrase string, lines ...int) {
	t.Helper()
	ok := len(notes) == len(lines)
	for i := 0; ok && i < len(lines); i++ {
		ok = notes[i].Line == lines[i] && strings.Contains(notes[i].Message, phrase)
	}
	if !ok {
		t.Fatalf("got %v, want %q on lines %v", notes, phrase, lines)
	}
}

func rows(count int64) payment.Tally {
	return payment.Tally{Count: count, Total: pix.Amount(count) * 100}
}
