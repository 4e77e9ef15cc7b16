package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/payment"
)

// batch runs a batch command against the gateway's API.
func (g *gateway) batch(args ...string) result {
	g.t.Helper()
	return g.run(append(append([]string{"batch"}, args...), "--url", g.url, "--key", g.key)...)
}

// paidEachOnce requires, by the sandbox's own books, that this many payees were paid, each once.
func (b *bank) paidEachOnce(t *testing.T, payees int) {
	t.Helper()
	paid := map[string]bool{}
	for _, m := range b.movements() {
		if paid[m.PixKey] {
			t.Fatalf("%s was paid twice", m.PixKey)
		}
		paid[m.PixKey] = true
	}
	if len(paid) != payees {
		t.Fatalf("%d payees were paid, not %d", len(paid), payees)
	}
}

func TestBatchPreviewNeedsNoGateway(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir+"/maio.csv", "Repasses\nChave Pix;Valor\nAna@Example.com;R$ 1.234,56\n\nbia@example.com;1.234\n")
	var preview struct {
		Rows   []payment.BatchRow
		Errors []payment.LineNote
		Total  int
	}
	run(t, dir, "batch", "preview", "maio.csv", "--json").exits(1).decode(&preview)
	want := payment.BatchRow{Line: 3, PixKey: "ana@example.com", PixKeyType: "email", Amount: 123456}
	if len(preview.Rows) != 1 || preview.Rows[0] != want || len(preview.Errors) != 1 || preview.Errors[0].Line != 5 || preview.Total != 123456 {
		t.Errorf("got %+v", preview)
	}
	writeFile(t, dir+"/old.xls", "\xD0\xCF\x11\xE0")
	run(t, dir, "batch", "preview", "old.xls", "--json").exits(1, `"rows":[]`, "save it again")
	writeFile(t, dir+"/maio.csv", "Chave Pix;Valor\nana@example.com;10\n")
	run(t, dir, "batch", "preview", "maio.csv").exits(0, "Payments: 1, for R$ 10,00")
}

func TestBatchSurvivesAKill(t *testing.T) {
	t.Parallel()
	const count = 1200
	b := startBank(t, "lbpay")
	g := newGateway(t, "", b)
	var rows []string
	for i := range count {
		rows = append(rows, fmt.Sprintf("loja%d@example.com;1,00\n", i))
	}
	writeFile(t, g.path("maio.csv"), "Chave Pix;Valor\n"+strings.Join(rows, ""))
	writeFile(t, g.path("sorted.csv"), "Chave Pix;Valor\n"+strings.Join(append(rows[7:], rows[:7]...), ""))
	// A rate limit keeps the batch from ending before the kill.
	unlimited := b.settings
	b.settings += "rate_limit = 20\n"
	g.configure("", b)
	g.start()

	g.batch("pay", "maio.csv", "--name", "maio").exits(2, "Payments: 1200, for R$ 1.200,00", "--yes")
	g.batch("list").exits(0, "no batches")
	b.control("faults", `{"next": ["lost_reply", "lost_reply"]}`)
	g.batch("pay", "maio.csv", "--name", "maio", "--yes", "--no-wait").exits(0, "running")
	eventually(t, "the first payments", func() bool { return len(b.movements()) > 2 })
	g.kill()
	if paid := len(b.movements()); paid >= count {
		t.Fatalf("the kill came after all %d payments", paid)
	}

	b.settings = unlimited
	g.configure("", b)
	g.start()
	var batch payment.Batch
	eventually(t, "the batch to end by itself", func() bool {
		g.must("GET", "/v1/batches/maio", nil, &batch)
		return batch.State == payment.BatchDone
	})
	g.batch("pay", "sorted.csv", "--name", "maio", "--yes", "--json").exits(0, "already stored").decode(&batch)
	g.batch("pay", "sorted.csv", "--name", "maio2", "--yes").exits(1, "--allow-look-alike")
	b.paidEachOnce(t, count)
	result := string(readFile(t, g.path("maio.result.csv")))
	if batch.Succeeded.Count != count || strings.Count(result, ";SUCCEEDED;") != count || !strings.Contains(strings.Split(result, "\n")[1], "loja0@") {
		t.Errorf("the batch is %+v, and its result starts %q", batch, result[:300])
	}
	writeFile(t, g.path("forgotten.result.csv"), result)
	g.batch("pay", "maio.csv", "--name", "forgotten", "--yes", "--allow-look-alike", "--after-restore").exits(1, "could be paid twice")
	g.batch("get", "maio", "--result", "maio.csv").exits(1, "in the way")
	g.run("verify").exits(0)
}

func TestBatchAfterARestoreLeavesItsFailedRowsUnpaid(t *testing.T) {
	t.Parallel()
	b := startBank(t, "efi")
	g := startGateway(t, "", b)
	topUp := payment.TransferRequest{ExternalID: "top-up", From: payment.Business, To: "ana", Amount: 500}
	writeFile(t, g.path("maio.csv"), "Chave Pix;Valor;Carteira\na@example.com;1,00;\nb@example.com;2,00;ana\n")
	g.run("backup", "backup.db").exits(0)
	g.batch("pay", "maio.csv", "--name", "maio", "--yes").exits(1, "will fail", "Failed")
	g.create("transfers", topUp)
	byHand := payment.WithdrawalRequest{ExternalID: "by-hand", PixKey: "b@example.com", Amount: 200, Wallet: "ana"}
	g.create("withdrawals", byHand)
	g.await("by-hand", payment.Succeeded)

	g.kill()
	g.run("restore", "backup.db").exits(0)
	g.start()
	g.create("transfers", topUp)
	g.create("withdrawals", byHand)
	if err := os.Rename(g.path("maio.result.csv"), g.path("kept.csv")); err != nil {
		t.Fatal(err)
	}
	g.batch("pay", "maio.csv", "--name", "maio", "--yes").exits(1, "nothing was done", "--after-restore")
	g.batch("pay", "maio.csv", "--name", "maio", "--yes").exits(1, "line 3: withdrawal by-hand pays the same")
	g.batch("pay", "maio.csv", "--name", "junho", "--yes", "--result", "kept.csv").exits(1, "kept.csv", "of another batch")
	g.run("recover").exits(0) // starts the wait for late requests again, however slow the steps above were
	g.batch("pay", "maio.csv", "--name", "maio", "--yes", "--result", "kept.csv").
		exits(1, "will stay unpaid: 1, for R$ 2,00", "before the unpaid rows are cancelled", "Cancelled", "done")
	g.run("resume", "--yes").exits(0)
	g.await("by-hand", payment.Succeeded)
	b.paidEachOnce(t, 2)

	metrics := g.metrics()
	for _, want := range []string{"pixonce_recovering 0", `route="POST /v1/batches/{name}",status="201"} 1`, "pixonce_database_readable 1"} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
	for _, private := range []string{"example.com", "maio", "by-hand", `"ana"`} {
		if strings.Contains(metrics, private) {
			t.Errorf("the metrics hold %s", private)
		}
	}
}

func TestBatchPaySaysThatItWaitsForAResume(t *testing.T) {
	t.Parallel()
	b := startBank(t, "efi")
	g := startGateway(t, "", b)
	writeFile(t, g.path("maio.csv"), "Chave Pix;Valor\na@example.com;1,00\n")
	g.run("recover").exits(0)
	followed := make(chan result, 1)
	go func() {
		defer close(followed)
		followed <- g.batch("pay", "maio.csv", "--name", "maio", "--yes", "--after-restore")
	}()
	eventually(t, "the batch's row", func() bool { return len(listAll[payment.Operation](g, "/v1/operations")) == 1 })
	b.paidEachOnce(t, 0)
	g.run("resume", "--yes").exits(0)
	(<-followed).exits(0, "even if it failed before the restore", "Waiting: the gateway is in recovery")
	b.paidEachOnce(t, 1)
}

func (g *gateway) metrics() string {
	g.t.Helper()
	request, _ := http.NewRequest(http.MethodGet, g.url+"/metrics", nil)
	request.Header.Set("Authorization", "Bearer "+g.key)
	reply, err := g.client.Do(request)
	if err != nil {
		g.t.Fatal(err)
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return string(text)
}

func TestBatchPayAsksAboutWhatItDoesNotRead(t *testing.T) {
	t.Parallel()
	b := startBank(t, "efi")
	g := startGateway(t, "", b)
	writeFile(t, g.path("maio.csv"), "Chave Pix;Valor;Líquido, em R$;Pedido\na@example.com;10,00;8,50;77\n")
	pay := func(name string, flags ...string) result {
		return g.batch(append([]string{"pay", "maio.csv", "--yes", "--name", name}, flags...)...)
	}
	pay("maio").exits(1, `column "Pedido" is not read`, "--ignore-column", "@business")
	pay("maio", "--ignore-column", "Pedido").exits(1, `column "Líquido, em R$" is not read`)
	b.paidEachOnce(t, 0)

	answers := []string{"--ignore-column", "Pedido", "--ignore-column", "Valor", "--column", "amount=Líquido, em R$"}
	var preview payment.BatchPreview
	g.run(append([]string{"batch", "preview", "maio.csv", "--json"}, answers...)...).exits(0).decode(&preview)
	if ignored := strings.Join(preview.IgnoredColumns, " "); ignored != "Valor Pedido" {
		t.Errorf("the ignored columns are %q", ignored)
	}
	pay("maio", answers...).exits(0)
	pay("junho", answers...).exits(1, "here on line 2", "--allow-look-alike=maio")
	pay("junho", append(answers, "--allow-look-alike=abril")...).exits(1, "nothing was done")
	if paid := b.movements(); len(paid) != 1 || paid[0].Amount != 850 {
		t.Errorf("the provider paid %+v", paid)
	}
	pay("junho", append(answers, "--allow-look-alike=maio")...).exits(0)
	pay("julho", append(answers, "--allow-look-alike=maio")...).exits(1, "--allow-look-alike=junho,maio")
	pay("julho", append(answers, "--allow-look-alike")...).exits(0)
}
