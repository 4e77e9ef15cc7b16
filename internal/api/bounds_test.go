package api

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// spend takes all of a budget until the function that it gives is called.
func (r *rig) spend(b *budget.Budget) (giveBack func()) {
	all := b.Account()
	r.until(func() bool { return all.Take(b.Size()) == nil })
	r.Cleanup(all.Release)
	return all.Release
}

func TestAWebhookIsScreenedBeforeItsBody(t *testing.T) {
	r := newRig(t)
	unknown := r.raw("/webhooks/anything", hookCredentials, announcing(MaxWebhookBody)).refused(401, payment.Unauthorized)
	wrong := r.raw("/webhooks/main/pix", "Basic eDp5", announcing(MaxWebhookBody)).refused(401, payment.Unauthorized)
	equal(t, "what a stranger is told", unknown.Detail, wrong.Detail)
}

func TestSpentBudgetsRefuseOnlyWhatIsLarge(t *testing.T) {
	r := newRig(t)
	padding, writer := strings.Repeat(" ", 2*freeBytes), "Bearer "+r.secrets[access.Write]
	r.spend(budget.Strangers)
	r.post("/v1/withdrawals", withdrawal("a")+padding).is(201)
	r.webhook("/webhooks/main", "{}"+padding).is(200)

	giveBack := r.spend(budget.Callers)
	r.raw("/v1/withdrawals", writer, announcing(MaxBody)).refused(503, payment.Unavailable)
	r.raw("/webhooks/main", hookCredentials, announcing(MaxWebhookBody)).refused(503, payment.Unavailable)
	chunked := fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", len(padding), padding)
	r.raw("/v1/withdrawals", writer, chunked).refused(503, payment.Unavailable)
	r.post("/v1/withdrawals", withdrawal("b")).is(201)
	r.webhook("/webhooks/main", "{}").is(200)
	equal(t, "operations listed", len(list[payment.Operation](r.get("/v1/operations")).Data), 2)

	giveBack()
	r.post("/v1/withdrawals", withdrawal("c")+padding).is(201)
	r.until(func() bool { return budget.Callers.Used() == 0 })
}

// readAll follows a list to its end, and counts how often each row came.
func (r *rig) readAll(path string, mostBytes int) (seen map[string]int, pages int) {
	seen = map[string]int{}
	for query := (url.Values{"limit": {"1000"}}); ; pages++ {
		got := r.get(path + "?" + query.Encode())
		if len(got.body) > mostBytes {
			r.Fatalf("%s gave a page of %d bytes", path, len(got.body))
		}
		page := list[struct{ ID, ExternalID string }](got)
		for _, row := range page.Data {
			seen[row.ID+row.ExternalID]++
		}
		if page.Next == "" || len(page.Data) == 0 {
			return seen, pages + 1
		}
		query.Set("after", page.Next)
	}
}

func TestAPageThatIsCutShortLosesNoRow(t *testing.T) {
	const count = 120
	r := newRig(t)
	r.do(core.Pause{})
	// Each of these characters takes six bytes in a reply.
	metadata := `"metadata":{"note":"` + strings.Repeat("<", 4000) + `"}`
	for i := range count {
		id := fmt.Sprint("w", i)
		r.post("/v1/withdrawals", withdrawal(id, metadata)).is(201)
		r.post("/v1/operations/"+id+"/cancel", "").is(200)
	}
	check := func(mostBytes int) {
		for _, path := range []string{"/v1/operations", "/v1/events"} {
			seen, pages := r.readAll(path, mostBytes)
			if len(seen) != count || pages < 2 {
				t.Errorf("%s gave %d rows in %d pages", path, len(seen), pages)
			}
			for id, times := range seen {
				equal(t, id, times, 1)
			}
		}
	}
	check(maxPageBytes + 1000)

	held := budget.Replies.Account()
	defer held.Release()
	r.until(func() bool { return held.Take(budget.Replies.Size()-1<<20) == nil })
	check(32 << 10)
}

func TestWrongCredentialsAreThrottledAndRightOnesNever(t *testing.T) {
	r := newRig(t)
	for request, wrong := range map[string]string{"GET /v1/status": "Bearer pixonce_wrong", "POST /webhooks/main": "Basic eDp5"} {
		r.send(request, "", "Authorization", wrong).refused(401, payment.Unauthorized)
		r.until(func() bool {
			got := r.send(request, "", "Authorization", wrong)
			return got.status != 401 && got.refused(429, throttled).Code == throttled
		})
	}
	r.get("/v1/status").is(200)
	r.webhook("/webhooks/main", "{}").is(200)
	r.secrets[access.Read] = must(r.keys.Create(t.Context(), "new", access.Read))
	r.get("/v1/status").is(200)
	for _, what := range []string{`for="API keys"`, "for=webhooks"} {
		equal(t, "a log line "+what, strings.Contains(r.logs.String(), what), true)
	}
}
