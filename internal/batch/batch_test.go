package batch

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
)

func TestEachWayThatARowEnds(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		w := openWorld(t, database, newBank())
		const file = "Repasses\nID;Chave Pix;Valor;Carteira;Descrição\n" +
			"paid;a@example.com;1,00;ana;=1+1\n\nshort;b@example.com;2,00;ana\nearly;c@example.com;3,00\n" +
			"taken;d@example.com;4,00\ncopied;e@example.com;5,00\nlate;f@example.com;6,00\n"
		w.fundAna(150)
		must(w.engine.Cancel(w.ctx, "early"))
		warnings := w.preview("maio", file).Warnings
		noted(t, warnings[:1], "R$ 1,50 available and its rows take R$ 3,00", 5)
		noted(t, warnings[1:], "cancelled", 6)
		equal(t, w.pay("maio", file), false)
		equal(t, w.result()[0][3], "not started")

		w.do(core.Pause{})
		must(w.engine.Withdraw(w.ctx, payment.WithdrawalRequest{ExternalID: "taken", PixKey: "other@example.com", Amount: 7}))
		must(w.engine.Withdraw(w.ctx, payment.WithdrawalRequest{ExternalID: "copied", PixKey: "e@example.com", Amount: 500}))
		must(w.round(w.ctx))
		must(w.engine.Cancel(w.ctx, "late"))
		w.do(&core.Resume{})
		b := w.finish("maio")
		equal(t, [5]payment.Tally{b.Pending, b.Succeeded, b.Failed, b.Cancelled, b.Refused},
			[5]payment.Tally{{}, {Count: 1, Total: 100}, {Count: 1, Total: 200}, {Count: 2, Total: 900}, {Count: 2, Total: 900}})

		var got []string
		for _, row := range w.result() {
			got = append(got, strings.Join(row[:3], " "))
		}
		equal(t, strings.Join(got, ", "), "3 paid SUCCEEDED, 5 short FAILED, 6 early CANCELLED, 7 taken REFUSED, 8 copied REFUSED, 9 late CANCELLED")
		equal(t, w.result()[0][9], "'=1+1")
		equal(t, unpaidIn(w.resultFile()), "short early late")
		must(w.engine.Operation(w.ctx, "taken", time.Minute))
		must(w.engine.Operation(w.ctx, "copied", time.Minute))
		w.paidOnce(3)
		equal(t, must(w.store.AuditLines(w.ctx, 9, 1))[0].Detail, "6 rows, R$ 21,00")
	})
}

func TestNothingIsStoredUnlessConfirmedAndSound(t *testing.T) {
	w, file := newWorld(t), sellers(3)
	confirmed := w.preview("maio", file).Confirmation()
	for _, wrong := range []payment.BatchConfirmation{
		{}, {Count: 4, Total: 300, Digest: confirmed.Digest}, {Count: 3, Total: 301, Digest: confirmed.Digest}, {Count: 3, Total: 300},
	} {
		refused(t, payment.Conflict, "not the one that was confirmed")(w.try("maio", file, wrong))
	}
	refused(t, payment.Conflict, "not the one that was confirmed")(w.try("maio", strings.Replace(file, "loja1", "thief", 1), confirmed))
	refused(t, payment.InvalidRequest, "line 5")(w.try("maio", file+"d@example.com;1.234\n", confirmed))
	refused(t, payment.InvalidRequest, "name")(w.try("maio de 2027", file, confirmed))
	refused(t, payment.TooLarge, "MiB")(w.try("maio", strings.Repeat("x", payoutfile.MaxBytes+1), confirmed))

	owned := "Chave Pix;Valor;CPF\na@example.com;1,00\nb@example.com;1,00;123.456.789-09\n"
	noted(t, w.preview("maio", owned).Errors, "cannot check who owns", 3)
	refused(t, payment.InvalidRequest, "line 3")(w.try("maio", owned, w.preview("maio", owned).Confirmation()))

	twins := file + "LOJA0@example.com;1\n"
	refused(t, payment.Conflict, "lines 2 and 5")(w.try("maio", twins, w.preview("maio", twins).Confirmation()))
	equal(t, len(must(w.List(w.ctx, payment.Paging{})).Data), 0)
	refused(t, payment.NotFound, "no batch")(w.Get(w.ctx, "maio\x00"))

	w.pay("maio", twins)
	equal(t, w.finish("maio").Succeeded, rows(4))
}

func TestTheSameRowsAreAReplayAndOthersAreRefused(t *testing.T) {
	w, file := newWorld(t), sellers(5)
	w.pay("maio", file)
	lines := strings.Split(strings.TrimSpace(file), "\n")
	slices.Reverse(lines[1:])
	book := excelize.NewFile()
	for i, line := range lines {
		must(0, book.SetSheetRow("Sheet1", "A"+strconv.Itoa(i+1), new(strings.Split(line, ";"))))
	}
	for _, again := range []string{strings.Join(lines, "\n"), must(book.WriteToBuffer()).String(), file} {
		equal(t, must(w.try("maio", again, w.preview("maio", again).Confirmation())), true)
		w.finish("maio")
	}
	refused(t, payment.Conflict, "other rows")(w.Preview(w.ctx, "maio", strings.NewReader(sellers(6))))
	refused(t, payment.Conflict, "other rows")(w.try("maio", sellers(6), w.preview("other", sellers(6)).Confirmation()))
	for _, alike := range []string{file, sellers(1), sellers(50)} {
		refused(t, payment.Conflict, "batch maio pays the same")(w.try("Maio", alike, w.preview("Maio", alike).Confirmation()))
	}
	equal(t, len(w.preview("junho", strings.ReplaceAll(file, "1,00", "2,00")).LookAlikes), 0)
	w.paidOnce(5)
}

func TestIDsThatOnlyNumberTheRowsAreRefusedByLine(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		w := openWorld(t, database, newBank())
		const may = "ID;Chave Pix;Valor\n1;a@example.com;1,00\n2;b@example.com;1,00\n"
		const june = "ID;Chave Pix;Valor\n1;a@example.com;1,00\n3;c@example.com;5,00\n2;b@example.com;9,00\n"
		w.pay("maio", may)
		noted(t, w.preview("junho", june).Errors, "belongs to batch maio", 2, 4)
		w.finish("maio")
		noted(t, w.preview("junho", june).Errors, "belongs to batch maio", 2, 4)
		must(w.engine.Transfer(w.ctx, payment.TransferRequest{ExternalID: "3", From: payment.Business, To: "ana", Amount: 1}))
		noted(t, w.preview("junho", june).Errors, "already belongs to", 2, 3, 4)
	})
}

func TestAChunkFedTwiceIsPaidAndCountedOnce(t *testing.T) {
	const count = chunkRows + 10
	w := newWorld(t)
	w.pay("maio", sellers(count))
	// A crash between the chunk's commit and its record.
	stale := must(w.store.Payout(w.ctx, "maio"))
	must(0, w.feed(w.ctx, new(*stale)))
	equal(t, w.finish("maio").Succeeded, rows(count))
	// A node that was frozen since before the first chunk.
	_, err := w.step(w.ctx, stale, true)
	equal(t, err != nil, true)
	equal(t, w.get("maio").Succeeded, rows(count))
	w.paidOnce(count)
}

func TestNodesRaceToStoreAndFeed(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		const count = 2*chunkRows + 1
		bank, file := newBank(), sellers(count)
		bank.Script(direct.Send, direct.LostReply, direct.LostRequest, direct.ErrorAfter)
		nodes := []*world{openWorld(t, database, bank), openWorld(t, database, bank), openWorld(t, database, bank)}
		confirmed := nodes[0].preview("a", file).Confirmation()
		ctx, stop := context.WithCancel(t.Context())
		var paying, feeding sync.WaitGroup
		for i, name := range []string{"a", "a", "b"} {
			feeding.Go(func() { nodes[i].Run(ctx) })
			paying.Go(func() {
				// The loser finds the winner's batch, or else the operations that it has just begun to feed.
				_, err := nodes[i].try(name, file, confirmed)
				if err != nil && !strings.Contains(err.Error(), "pays the same") && !strings.Contains(err.Error(), "already belongs to batch") {
					t.Error(err)
				}
			})
		}
		defer feeding.Wait()
		defer stop()
		paying.Wait()
		stored := must(nodes[0].List(ctx, payment.Paging{})).Data
		equal(t, len(stored), 1)
		equal(t, nodes[0].finish(stored[0].Name).Succeeded, rows(count))
		nodes[0].paidOnce(count)
	})
}

func TestListPagesNewestFirst(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.pay(name, sellers(1))
	}
	page := must(w.List(w.ctx, payment.Paging{Limit: 2}))
	last := must(w.List(w.ctx, payment.Paging{Limit: 2, After: page.Next}))
	equal(t, page.Data[0].Name+page.Data[1].Name+last.Data[0].Name+last.Next, "cba")
}

func TestOneFileIsReadAtATime(t *testing.T) {
	w := newWorld(t)
	slow, sender := io.Pipe()
	first := make(chan error)
	go func() {
		_, err := w.Preview(w.ctx, "a", slow)
		first <- err
	}()
	must(sender.Write([]byte("Chave")))
	brief, cancel := context.WithTimeout(w.ctx, 10*time.Millisecond)
	defer cancel()
	refused(t, payment.Unavailable, "another file")(w.Preview(brief, "b", strings.NewReader(sellers(1))))
	sender.CloseWithError(io.ErrUnexpectedEOF)
	refused(t, payment.InvalidRequest, "did not arrive whole")(nil, <-first)
	equal(t, w.preview("b", sellers(1)).Count, 1)
}

func BenchmarkBatchOf100000(b *testing.B) {
	const count = 100_000
	file := sellers(count)
	for b.Loop() {
		w, began := newWorld(b), time.Now()
		lap := func(unit string) {
			b.ReportMetric(time.Since(began).Seconds(), unit)
			began = time.Now()
		}
		confirmed := w.preview("maio", file).Confirmation()
		lap("s/preview")
		must(w.try("maio", file, confirmed))
		lap("s/store")
		equal(b, w.finish("maio").Succeeded, rows(count))
		lap("s/pay")
		w.resultFile()
		lap("s/result")
		w.paidOnce(count)
	}
}
