package upgrade

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// checkAnswers asks again all that the released binary was asked. The paths hold each cursor that it gave out.
func (u *upgrade) checkAnswers() {
	c := comparison{mayChange: u.mayChange}
	for _, path := range slices.Sorted(maps.Keys(u.released.Answers)) {
		released, now := decode[map[string]any](u.t, u.released.Answers[path]), get[map[string]any](u.node, path)
		dropAdditions(path, released, now)
		c.compare(path+" ", released, now)
	}
	c.compare("key list ", decode[any](u.t, u.released.KeyList), decode[any](u.t, []byte(u.run("key", "list", "--json"))))
	for path, released := range u.released.BatchResults {
		// After a restore, the stage in an open row's line changes.
		if !u.restored || path == "/v1/batches/batch-done/result" {
			c.compare(path, released, string(u.call("GET", path, "").body))
		}
	}
	for _, difference := range c.differences {
		u.t.Error(difference)
	}
}

// mayChange lists all that is not expected to stay as the released binary gave it.
func (u *upgrade) mayChange(object map[string]any, field string) bool {
	switch field {
	case "next":
		return true // a cursor is opaque; where an old one leads is what is compared
	case "advice":
		return true // it is the binary's wording, and is not stored
	case "attempts", "retryAt":
		return true // a failed push is still being retried
	case "updatedAt":
		return object["status"] == "PENDING" // it is still being looked up
	case "stage":
		// The claim of a node that died lapses, and a restore doubts every open operation.
		return object["stage"] == "sending" || u.restored
	case "state":
		return object["state"] == "running" && u.inRecovery // a recovery may hold an open batch until it is given again
	default:
		return false
	}
}

func (u *upgrade) checkAccess() {
	requests := [][2]string{
		{"GET", "/v1/wallets/ana"},
		{"POST", "/v1/operations/withdrawal-cancelled/cancel"},
		{"GET", "/v1/audit"},
	}
	for name, statuses := range map[string][]int{
		"test-admin":   {200, 200, 200},
		"test-write":   {200, 200, 403},
		"test-read":    {200, 403, 403},
		"test-revoked": {401, 401, 401},
	} {
		for i, request := range requests {
			if got := u.send(request[0], request[1], "", bearer(u.released.APIKeys[name])); got.status != statuses[i] {
				u.t.Errorf("%s got %d for %s, not %d", name, got.status, request, statuses[i])
			}
		}
	}

	signedIn := u.send("GET", "/console/operations", "", http.Header{"Cookie": {u.released.SessionCookie}})
	signedOut := u.send("GET", "/console/operations", "", http.Header{})
	if signedIn.status != http.StatusOK || signedOut.status == http.StatusOK {
		u.t.Errorf("the console answers %d to the old session, and %d to none", signedIn.status, signedOut.status)
	}
}

// checkLookAlikes previews each old batch's file under a new name, which must warn of the old batch while it is recent.
func (u *upgrade) checkLookAlikes() {
	if time.Since(u.released.BeganAt) > 34*24*time.Hour {
		return
	}
	for _, w := range u.released.Writes {
		if !strings.HasPrefix(w.Path, "/v1/batches/") {
			continue
		}
		// Rows with an id of their own would be refused as another batch's.
		file := strings.ReplaceAll(w.Body, "row-with-id", "row-with-another-id")
		preview := decode[payment.BatchPreview](u.t, u.call("POST", "/v1/batches/again/preview", file).body)
		if len(preview.LookAlikes) != 1 || !strings.Contains(w.Path, preview.LookAlikes[0].Name) {
			u.t.Errorf("the file of %s looks like %+v", w.Path, preview.LookAlikes)
		}
	}
}

// checkEffects adds up the feed as a backend with its own balances would.
func (u *upgrade) checkEffects() {
	sums := map[string]pix.Amount{"ana": 0, "bia": 0, "caio": 0, payment.Business: 0}
	for _, event := range get[payment.Page[payment.Event]](u.node, allEvents).Data {
		for _, effect := range event.Effects {
			sums[effect.Wallet] += effect.Amount
		}
	}
	for id, sum := range sums {
		if wallet := get[payment.Wallet](u.node, "/v1/wallets/"+id); wallet.Available+wallet.Held != sum {
			u.t.Errorf("the effects on %+v add up to %d", wallet, sum)
		}
	}
}
