package upgrade

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/push"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// story is a marketplace's use of a released gateway, which leaves every kind of row in its database.
//
// It begins at the account "former", whose provider reports returns and stray Pix. It ends at "main", whose provider
// has no lists: reconciling by lists takes longer with every day that a fixture ages. Only "main" is left with
// open operations, so the tests configure no other.
type story struct {
	*node
	transcript
	database             string
	formerBank, mainBank *node
	subscriber           *subscriber
}

func tellStory(t *testing.T, binary, database string) *story {
	s := &story{node: newNode(t, binary), database: database, subscriber: startSubscriber(t)}
	s.BeganAt = time.Now().UTC()
	s.formerBank, s.mainBank = newNode(t, binary), newNode(t, binary)
	s.formerBank.start("sandbox", "--dialect", "efi")
	s.mainBank.start("sandbox", "--dialect", "lbpay", "--books", "books")

	former := providerTable("former", "efi", s.formerBank.url, "50ms", "5s")
	s.configure(database, former, s.subscriber.table())
	s.makeAPIKeys()
	s.serve("former")
	s.signIn()
	s.receive()
	s.payOut()
	s.handleStrayPix()
	s.stop()

	s.configure(database, providerTable("main", "lbpay", s.mainBank.url, "100ms", "5s"), former, s.subscriber.table())
	s.serve("main")
	s.useMainAccount()
	s.leaveInDoubt()
	s.leaveQueued()
	eventually(t, "every event to be pushed or refused", func() bool {
		status := get[payment.Page[push.SubscriberStatus]](s.node, "/v1/subscribers").Data[0]
		return status.Backlog == 0 && status.Retrying > 0
	})
	return s
}

func (s *story) serve(provider string) {
	s.start("serve")
	s.run("provider", "register-webhook", provider, s.url+"/webhooks/"+provider)
}

func (s *story) makeAPIKeys() {
	s.APIKeys = map[string]string{}
	for _, role := range []string{"admin", "write", "read"} {
		s.APIKeys["test-"+role] = s.run("key", "create", "--name", "test-"+role, "--role", role)
	}
	s.APIKeys["test-revoked"] = s.run("key", "create", "--name", "test-revoked", "--role", "admin")
	s.run("key", "revoke", "test-revoked")
	s.apiKey = s.APIKeys["test-admin"]
}

func (s *story) signIn() {
	form := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	signedIn := s.send("POST", "/console/signin", "key="+url.QueryEscape(s.apiKey), form)
	cookie, err := http.ParseSetCookie(signedIn.header.Get("Set-Cookie"))
	check(s.t, err)
	s.SessionCookie = cookie.Name + "=" + cookie.Value
}

// write makes a request that the tests will repeat.
func (s *story) write(path, body string) reply {
	s.t.Helper()
	s.Writes = append(s.Writes, write{path, body})
	return s.call("POST", path, body)
}

// create writes an operation, and waits for it to reach a status or a stage, unless that is empty.
func (s *story) create(collection, id string, amount pix.Amount, fields, state string) payment.Operation {
	s.t.Helper()
	created := s.write("/v1/"+collection, fmt.Sprintf(`{"externalId": %q, "amount": %d, %s}`, id, amount, fields))
	if state == "" {
		return decode[payment.Operation](s.t, created.body)
	}
	return s.await(id, state)
}

func (s *story) cancel(id string) { s.write("/v1/operations/"+id+"/cancel", "") }

func control(bank *node, path, body string) {
	bank.t.Helper()
	bank.call("POST", "/_sandbox/"+path, body)
}

// charge makes a deposit's charge, and gives the path of the sandbox's controls for it.
func (s *story) charge(id string, amount pix.Amount, fields string) string {
	providerKey := s.create("deposits", id, amount, fields, "processing").ProviderKey.String()
	if s.operation(id).Provider == "former" {
		providerKey = strings.ReplaceAll(providerKey, "-", "")
	}
	return "charges/" + providerKey
}

func ofPix(id pix.EndToEndID) string { return fmt.Sprintf(`"endToEndId": %q`, id) }

const (
	fromAna = `"wallet": "ana", "pixKey": "ana@example.com"`
	fromBia = `"wallet": "bia", "pixKey": "+5511987654321"`
)

func (s *story) receive() {
	bank := s.formerBank
	const details = `"wallet": "ana", "description": "Pão de açúcar, 'à vista'",
		"metadata": {"order": 1001, "tags": ["a", "ç"]}`
	control(bank, s.charge("order:1001", 500_00, details)+"/pay", "{}")
	sale := s.await("order:1001", "SUCCEEDED").EndToEndID
	const uuidID = "0b5c7e1a-52c1-4f0e-9d57-3a6f1c2d4e01"
	control(bank, s.charge(uuidID, 300_00, `"wallet": "bia"`)+"/pay", "{}")
	disputed := s.await(uuidID, "SUCCEEDED").EndToEndID

	s.create("refunds", "refund-paid", 20_00, ofPix(sale), "SUCCEEDED")
	s.create("refunds", "refund-too-large", 490_00, ofPix(sale), "FAILED")
	control(bank, "pix/"+string(disputed)+"/return", `{"amount": 1500}`)
	s.awaitCase(payment.CaseUnrequestedReturn, 15_00)

	control(bank, "faults", `{"next": ["refused"]}`)
	s.create("deposits", "deposit-refused", 11_00, `"wallet": "ana"`, "FAILED")
	s.create("deposits", "deposit-expired", 12_00, `"wallet": "ana", "expiresIn": 1`, "EXPIRED")
}

func (s *story) payOut() {
	s.create("transfers", "transfer-fee", 5_00, `"from": "ana", "to": "@business"`, "SUCCEEDED")
	s.create("transfers", "transfer-no-funds", 9000_00, `"from": "bia", "to": "ana"`, "FAILED")
	s.create("withdrawals", "withdrawal-no-funds", 9000_00, fromAna, "FAILED")
	s.create("withdrawals", "7D3C1F0A-2B4E-4C6D-8E9F-0A1B2C3D4E5F", 13_00,
		`"pixKey": "12345678909", "pixKeyType": "cpf", "taxId": "12345678909"`, "SUCCEEDED")
	control(s.formerBank, "faults", `{"next": ["failed"]}`)
	s.create("withdrawals", "withdrawal-failed", 14_00, fromBia, "FAILED")

	returned := s.create("withdrawals", "withdrawal-returned", 40_00, fromAna, "SUCCEEDED")
	control(s.formerBank, "pix/"+string(returned.EndToEndID)+"/return", `{"amount": 1000}`)

	s.cancel("cancelled-and-never-created")
	s.cancel("cancelled-before-created")
	s.create("withdrawals", "cancelled-before-created", 16_00, fromAna, "CANCELLED")
	s.cancel("transfer-cancelled")
	s.create("transfers", "transfer-cancelled", 17_00, `"from": "ana", "to": "bia"`, "CANCELLED")
}

// handleStrayPix receives three Pix that answer no charge, and deals with each in another way.
func (s *story) handleStrayPix() {
	receive := func(amount pix.Amount) payment.Case {
		control(s.formerBank, "pix", fmt.Sprintf(`{"amount": %d, "taxId": "52998224725"}`, amount))
		return s.awaitCase(payment.CaseUnmatchedPix, amount)
	}
	inSuspense := receive(80_00)
	s.create("refunds", "refund-from-suspense", 25_00, ofPix(inSuspense.Movement.EndToEndID), "SUCCEEDED")

	assigned := receive(100_00)
	s.create("refunds", "refund-before-assigning", 30_00, ofPix(assigned.Movement.EndToEndID), "SUCCEEDED")
	s.write("/v1/cases/"+assigned.ID+"/resolve", `{"action": "assign", "wallet": "caio", "reason": "Caio's sale"}`)

	s.write("/v1/cases/"+receive(1).ID+"/resolve", `{"action": "dismiss", "reason": "A bank's test"}`)
}

// awaitCase reconciles, which finds whatever no webhook reports, until a case is open about a Pix of that amount.
func (s *story) awaitCase(caseType payment.CaseType, amount pix.Amount) (found payment.Case) {
	eventually(s.t, "a case of "+string(caseType), func() bool {
		_, _ = s.try("reconcile") // exits 1 while any case is open
		for _, found = range get[payment.Page[payment.Case]](s.node, openCases).Data {
			if found.Type == caseType && found.Movement.Amount == amount {
				return true
			}
		}
		return false
	})
	return found
}

func (s *story) useMainAccount() {
	bank := s.mainBank
	control(bank, s.charge("order:1002", 200_00, `"wallet": "ana", "provider": "main", "taxId": "123.456.789-09"`)+"/pay", "{}")
	s.await("order:1002", "SUCCEEDED")
	s.charge("deposit-unpaid", 18_00, `"wallet": "bia"`)
	s.create("withdrawals", "withdrawal-paid", 19_00, fromAna, "SUCCEEDED")

	s.payBatch("batch-done", "Chave Pix;Valor;Carteira;ID;Descrição\n"+
		"loja1@example.com;1,01;ana;row-with-id;Repasse de maio\n"+
		"loja2@example.com;1,02;;;\n"+
		"loja3@example.com;9.000,00;caio;;Sem saldo\n")
	eventually(s.t, "the batch to end", func() bool {
		return get[payment.Batch](s.node, "/v1/batches/batch-done").State == payment.BatchDone
	})

	control(bank, "faults", `{"next": ["lost_request", "refused"]}`)
	s.create("withdrawals", "withdrawal-in-review", 21_00, fromBia, "review")
	_, _ = s.try("reconcile") // exits 1 while any case is open
}

func (s *story) payBatch(name, file string) {
	preview := decode[payment.BatchPreview](s.t, s.call("POST", "/v1/batches/"+name+"/preview", file).body)
	s.write(fmt.Sprintf("/v1/batches/%s?count=%d&total=%d&digest=%s", name, preview.Count, preview.Total, preview.Digest), file)
}

// leaveInDoubt makes payouts whose outcome the gateway cannot learn, since lookups fail and webhooks are lost.
func (s *story) leaveInDoubt() {
	// A slow poll keeps the failed lookups too few for the provider to count as down before all are sent.
	s.stop()
	s.configure(s.database, providerTable("main", "lbpay", s.mainBank.url, "2s", "10s"), s.subscriber.table())
	s.start("serve")
	plan, err := json.Marshal(map[string]any{
		"next":      []string{"stuck", "lost_reply", "lost_request", "slow"},
		"nextReads": slices.Repeat([]string{"503_before"}, 1000),
		"rates":     map[string]int{"missing_webhook": 1},
		"delay":     "10m",
	})
	check(s.t, err)
	control(s.mainBank, "faults", string(plan))
	s.create("withdrawals", "withdrawal-processing", 22_00, fromAna, "processing")
	paid := s.create("withdrawals", "in-doubt-and-paid", 23_00, fromAna, "unknown")
	s.create("withdrawals", "in-doubt-and-unpaid", 24_00, fromBia, "unknown")
	s.create("withdrawals", "withdrawal-being-sent", 26_00, fromBia, "sending")

	moved := get[struct{ Movements []books.Movement }](s.mainBank, "/_sandbox/movements").Movements
	if moved[len(moved)-1].Key != paid.ProviderKey.String() {
		s.t.Fatalf("the faults met the wrong payouts: the provider's books have %+v", moved)
	}
}

func (s *story) leaveQueued() {
	s.run("pause")
	sale := ofPix(s.operation("order:1002").EndToEndID)
	s.create("withdrawals", "withdrawal-queued", 27_00, fromAna, "queued")
	s.create("withdrawals", "5f0e8a34-6c1d-4b7a-a2e9-8d4c3b2a1f02", 28_00, `"pixKey": "bia@example.com"`, "queued")
	s.create("refunds", "refund-queued", 29_00, sale, "queued")

	s.create("withdrawals", "withdrawal-cancelled", 31_00, fromAna, "queued")
	s.cancel("withdrawal-cancelled")
	s.create("refunds", "refund-cancelled", 32_00, sale, "queued")
	s.cancel("refund-cancelled")
	s.cancel("deposit-cancelled")
	s.create("deposits", "deposit-cancelled", 33_00, `"wallet": "ana"`, "CANCELLED")

	s.payBatch("batch-open", "Chave Pix;Valor;Carteira;ID\n"+
		"loja4@example.com;2,01;ana;open-row-with-id\n"+
		"loja5@example.com;2,02;bia;\n"+
		"loja6@example.com;2,03;;\n")
	eventually(s.t, "the batch's rows to be stored", func() bool {
		return len(get[payment.Page[any]](s.node, allOperations+"&batch=batch-open").Data) == 3
	})
}

// restoreAndServe leaves the gateway in recovery, with a payout that it was given there.
func (s *story) restoreAndServe(backup string) {
	s.run("restore", backup)
	s.start("serve")
	s.create("withdrawals", "given-in-recovery", 34_00, fromAna, "")
}
