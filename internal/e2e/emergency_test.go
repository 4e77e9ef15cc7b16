package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/payment"
)

func TestAnEmergencyNeedsOnlyTheDatabase(t *testing.T) {
	const top = "database = 'books.db'\n"
	bank := startBank(t, "lbpay")
	gw := startGateway(t, top, bank)
	named := []string{"--database", gw.path("books.db")}
	for i, broken := range []struct {
		config string
		flags  []string
	}{
		{top + strings.Replace(bank.table(), clientSecret, "${E2E_UNSET}", 1), nil},
		{top + "id_secret = '${E2E_UNSET}'\ntls_cert = 'alone.pem'\nnew_setting = 1\n" + bank.table(), nil},
		{top + "[[provider]]\nname = 'main'\nkind = 'unheard of'\n", nil},
		{top + "[[provider]\nclient_secret = \"cut short", nil},
		{top + "[[subscriber]]\nurl = 'http://127.0.0.1:1'\nsecret = 'whsec_eA=='\n", nil},
		{"\x00\xff not TOML", named},
		{"database = '${E2E_UNSET}'", named},
		{"", append([]string{"--config", "missing.toml"}, named...)},
		{"", append([]string{"--config", gw.dir}, named...)},
	} {
		id := fmt.Sprint("case-", i)
		gw.configure(top, bank)
		leaked := gw.endpoint
		leaked.key = strings.TrimSpace(gw.run("key", "create", "--name", id, "--role", "write").exits(0).stdout)
		gw.configure(broken.config)
		command := func(args ...string) result { return gw.run(append(args, broken.flags...)...).exits(0) }

		command("pause")
		if op := gw.withdraw(id, 100); op.Stage != payment.StageQueued || len(bank.movements()) != i {
			t.Fatalf("%s: a payout in the pause is %s", id, op.Stage)
		}
		command("key", "list").exits(0, id)
		command("key", "revoke", id)
		if status, _ := leaked.try("GET", "/v1/status", nil, nil); status != 401 {
			t.Errorf("%s: the revoked key got %d", id, status)
		}
		command("id-secret")
		command("verify")
		command("backup", id+".db")
		command("resume", "--yes").exits(0, "Resumed")
		gw.await(id, payment.Succeeded)
	}
}

// A pause that reached some other database would say that the payouts had stopped.
func TestAnEmergencyNeverGuessesTheDatabase(t *testing.T) {
	gw := newGateway(t, "")
	for _, config := range []string{"databse = 'books.db'", "database = '${E2E_UNSET}'", "database = books.db"} {
		gw.configure(config)
		gw.run("pause").exits(1, "--database")
	}
}
