package sim

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// plantedBugs are textual patches to copies of production files. BUG stands for a condition that
// is true only in the run of that bug, so that one build serves them all.
var plantedBugs = append(paymentBugs, historyBugs...)

type plantedBug struct{ name, file, old, new string }

var paymentBugs = []plantedBug{
	{"a fresh key on retry", "engine/commit.go",
		"return adapter.Send(ctx, order)",
		"if BUG && sentBefore(order.Key) { order.Key[0]++ }\nreturn adapter.Send(ctx, order)"},
	{"sending before the commit", "engine/commit.go",
		"tx.Commit(ctx, &done.Changes); err != nil {",
		"tx.Commit(ctx, &done.Changes); err != nil && !(BUG && onlyClaims(commands)) {"},
	{"a failure notice that releases the hold", "core/webhook.go",
		"case failed && released(op.Status):",
		"case failed && (released(op.Status) || BUG):"},
	{"a credit on a shared secret alone", "core/webhook.go",
		"e.source == payment.FromWebhook && !e.Proven }",
		"e.source == payment.FromWebhook && !e.Proven && !BUG }"},
	{"not paid, with no warning that a send may land", "core/verdict.go",
		`risk != "" && !c.mayStillPay {`,
		`risk != "" && !c.mayStillPay && !BUG {`},
	{"a timeout taken as failure", "core/sending.go",
		"case seen == payment.StepFailed:",
		"case seen == payment.StepFailed || BUG && seen == payment.StepUnclear && e.answersSend():"},
	{"no such key taken as failure", "core/sending.go",
		"case op.Refused && (seen",
		"case BUG && seen == payment.StepNoSuchKey:\nb.abandon(op, payment.Failed, payment.ProviderRefused)\ncase op.Refused && (seen"},
	{"a refusal believed while a send is in doubt", "core/sending.go",
		"if op.paysOut() && (op.sendsInDoubt() > 0 || op.Acknowledged) {",
		"if op.paysOut() && (op.sendsInDoubt() > 0 && !BUG || op.Acknowledged) {"},
	{"a failure believed while another send is in doubt", "core/sending.go",
		"op.sendsInDoubt() > 1 && !e.at.FailureUsesKey:",
		"op.sendsInDoubt() > 1 && !e.at.FailureUsesKey && !BUG:"},
	{"a record for another payee accepted", "core/sending.go",
		"return differs || vague",
		"return differs && !BUG || vague"},
	{"a resend past the key memory", "core/clearance.go",
		">= at.KeyMemory/2 {",
		">= at.KeyMemory/2 && !BUG {"},
	{"a lapsed claim taken as never sent", "core/claim.go",
		"if op.Sending {",
		"if op.Sending && BUG { op.InDoubt-- }\nif op.Sending {"},
	{"a cancel while a send is in doubt", "core/cancel.go",
		"(op.InDoubt > 0 || op.Acknowledged):",
		"(op.InDoubt > 0 && !BUG || op.Acknowledged):"},
	{"no movement deduplication", "core/receiving.go",
		"case held != nil:",
		"case BUG && held != nil && op != nil && op.Kind == payment.Deposit:\n" +
			"b.book(b.announceMovement(held, op), held.Direction, b.providerAccount(held.ProviderSeq), held.Account, held.Amount)\ncase held != nil:"},
	{"our own refund also debited as a return", "core/returns.go",
		"return !b.mayBeOurRefund(r, original) &&",
		"return (!b.mayBeOurRefund(r, original) || BUG) &&"},
	{"a hold that is never released", "core/outcome.go",
		"account.Held = add(account.Held, amount)",
		"if sign > 0 || !BUG { account.Held = add(account.Held, amount) }"},
	{"held funds spent again", "core/ledger.go",
		"return account.Balance - account.Held",
		"if BUG { return account.Balance }\nreturn account.Balance - account.Held"},
	{"a row read without being loaded", "core/movement.go",
		"b.returns.get(id)",
		"if !BUG { b.returns.get(id) }"},
	{"memory trusted after a commit that reported failure", "engine/memory.go",
		"if err := r.Tx.Commit(ctx, c); err != nil {",
		"if err := r.Tx.Commit(ctx, c); err != nil {\nif BUG { r.gateway = c.Gateway }"},
	{"a wallet remembered after another node's commit", "engine/memory.go",
		"r.accounts.forget()",
		"if !BUG { r.accounts.forget() }"},
}

const plantedVariable = "PIXONCE_PLANTED_BUG"

// plantedFiles are added to the patched packages.
var plantedFiles = map[string]string{
	"core/planted.go": `package core
import "os"
var Planted = os.Getenv("` + plantedVariable + `")`,
	"engine/planted.go": `package engine
import "github.com/pixonce/pixonce/internal/core"
var Planted, sent = core.Planted, map[[16]byte]bool{}
func sentBefore(key [16]byte) (was bool) { was, sent[key] = sent[key], true; return was }
func onlyClaims(commands []core.Command) bool { _, first := commands[0].(*core.Claim); return first }`,
}

// buildPlanted compiles this package's tests against the patched copies.
func buildPlanted(t *testing.T) (binary string) {
	internal, dir := must(filepath.Abs("..")), t.TempDir()
	texts := map[string]string{}
	for file, text := range plantedFiles {
		texts[file] = text
	}
	for _, bug := range plantedBugs {
		if texts[bug.file] == "" {
			texts[bug.file] = string(must(os.ReadFile(filepath.Join(internal, bug.file))))
		}
		if times := strings.Count(texts[bug.file], bug.old); times != 1 {
			t.Fatalf("the patch for %q no longer applies: %s has %q %d times", bug.name, bug.file, bug.old, times)
		}
		patch := strings.ReplaceAll(bug.new, "BUG", fmt.Sprintf("(Planted == %q)", bug.name))
		texts[bug.file] = strings.Replace(texts[bug.file], bug.old, patch, 1)
	}
	write := func(name string, text []byte) string {
		path := filepath.Join(dir, strings.ReplaceAll(name, "/", "_"))
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	replace := map[string]string{}
	for file, text := range texts {
		replace[filepath.Join(internal, file)] = write(file, []byte(text))
	}
	overlay := write("overlay.json", must(json.Marshal(map[string]any{"Replace": replace})))
	binary = filepath.Join(dir, "planted.exe")
	if output, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("the patched copies do not build: %v\n%s", err, output)
	}
	return binary
}

func TestPlantedBugsAreCaught(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a patched copy of the gateway")
	}
	binary := buildPlanted(t)
	run := func(bug string, args ...string) (string, error) {
		command := exec.Command(binary, append([]string{"-test.run", "TestSeeds", "-operations", "100"}, args...)...)
		command.Env = append(os.Environ(), plantedVariable+"="+bug)
		output, err := command.CombinedOutput()
		return string(output), err
	}
	report := regexp.MustCompile(`(?s)(seed \d+: at [^\n]*).*go test ./internal/sim -run TestSeeds (-first \d+ -seeds 1 -operations 100 -focus=\w*) -trace`)
	for i, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			t.Parallel()
			focus := OnPayments
			if i >= len(paymentBugs) {
				focus = OnHistory
			}
			output, _ := run(bug.name, "-seeds", "3000", "-focus", string(focus))
			found := report.FindStringSubmatch(output)
			if found == nil || strings.Contains(found[1], "panic") {
				t.Fatalf("no check caught it:\n%s", output)
			}
			t.Logf("%.200s", found[1])
			replay := strings.Fields(found[2])
			if again, _ := run(bug.name, replay...); !strings.Contains(again, found[1]) {
				t.Errorf("the printed command does not replay it:\n%s", again)
			}
			if clean, err := run("", replay...); err != nil {
				t.Errorf("that seed fails without the bug too:\n%s", clean)
			}
		})
	}
}
