package payment

import (
	"os"
	"strings"
	"testing"
)

func TestTheRunbookGivesEachCasesAdvice(t *testing.T) {
	page, err := os.ReadFile("../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	runbook := strings.Join(strings.Fields(strings.ReplaceAll(string(page), "`", "")), " ")
	wanted := []string{AdviceUnconfirmed, AdviceInDrift}
	for _, kind := range CaseTypes() {
		wanted = append(wanted, "### "+string(kind)+" "+kind.Advice())
	}
	for _, text := range wanted {
		if !strings.Contains(runbook, text) {
			t.Errorf("docs/operations.md lacks %q", text)
		}
	}
}
