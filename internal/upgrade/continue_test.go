package upgrade

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pixonce/pixonce/internal/push"
	"github.com/pixonce/pixonce/internal/reconcile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// Past these ages a fixture's open payouts may rightly end unpaid. Each is a little short of the real limit.
const (
	halfKeyMemory = 11 * time.Hour
	refundWindow  = 89 * 24 * time.Hour
)

// repeatWrites gives every request again. In recovery, that is also the backend's catching up.
func (u *upgrade) repeatWrites() {
	known := map[string]payment.Operation{}
	for _, op := range listed[payment.Operation](u.t, u.released, allOperations) {
		known[op.ExternalID] = op
	}
	for _, w := range u.released.Writes {
		isBatch := strings.HasPrefix(w.Path, "/v1/batches/")
		if isBatch && u.restored {
			w.Path += "&afterRestore=true"
		}
		got := u.call("POST", w.Path, w.Body)
		isCancel := strings.HasSuffix(w.Path, "/cancel")
		if got.status != http.StatusOK || !isCancel && got.header.Get("Idempotent-Replayed") != "true" {
			u.t.Errorf("%v was no replay: %d %s", w, got.status, got.body)
		}
		if isBatch || strings.HasPrefix(w.Path, "/v1/cases/") {
			continue
		}
		op := decode[payment.Operation](u.t, got.body)
		was, found := known[op.ExternalID]
		if !found || op.ProviderKey != was.ProviderKey || !op.CreatedAt.Equal(was.CreatedAt) {
			u.t.Errorf("%v gave %+v, and not %+v", w, op, was)
		}
	}
	if now := get[payment.Page[any]](u.node, allOperations).Data; len(now) != len(known) {
		u.t.Errorf("repeating the writes of %d operations left %d", len(known), len(now))
	}
}

func (u *upgrade) resume() {
	// What the provider already had is booked by lookups, with no resume.
	u.bank.Heal()
	u.await("withdrawal-processing", "SUCCEEDED")
	u.await("in-doubt-and-paid", "SUCCEEDED")
	u.checkProviderBooks()
	if paid := u.bank.Books().History(books.Payout, u.operation("withdrawal-queued").ProviderKey.String()); len(paid) > 0 {
		u.t.Errorf("before the resume, the provider got %+v", paid)
	}

	// The account "former" is not in the config, so a recovery may object that it went unchecked, and to nothing else.
	args := []string{"resume", "--yes"}
	printed, _ := u.try("resume", "--dry-run", "--json") // may exit 1 for an objection
	type objection struct{ Reason, Provider string }
	for _, found := range decode[struct{ Objections []objection }](u.t, []byte(printed)).Objections {
		if found != (objection{"account_not_checked", "former"}) {
			u.t.Fatalf("resume objects: %s", printed)
		}
		args = append(args, "--force", "--reason", "the former account is closed")
	}
	u.run(args...)
}

func (u *upgrade) checkOpenOperationsEnd() {
	unpaid := u.operation("deposit-unpaid")
	_, err := u.bank.Books().PayCharge(unpaid.ProviderKey.String(), books.Payment{})
	check(u.t, err)
	// An expired charge is not polled, and this sandbox sends no webhook.
	eventually(u.t, "the old charge to be credited", func() bool {
		u.call("POST", "/v1/operations/deposit-unpaid/ask", "")
		return u.operation("deposit-unpaid").Status == payment.Succeeded
	})

	age := time.Since(u.released.BeganAt)
	for _, was := range listed[payment.Operation](u.t, u.released, allOperations) {
		var op payment.Operation
		eventually(u.t, was.ExternalID+" to end or to need a person", func() bool {
			op = u.operation(was.ExternalID)
			return op.Status != payment.Pending || op.Stage == "review" || op.Stage == "approval"
		})
		wasInDoubt := was.Stage != "queued" || u.restored
		switch {
		case was.Status != payment.Pending || was.Stage == "review":
			if op.Status != was.Status || op.Stage != was.Stage {
				u.t.Errorf("%+v has become %+v", was, op)
			}
		case op.Status == payment.Succeeded:
		case op.Stage == "review" && wasInDoubt && age > halfKeyMemory:
		case op.Status == payment.Failed && op.Kind == payment.Refund && age > refundWindow:
		default:
			u.t.Errorf("%+v, from %v ago, has ended as %+v", was, age, op)
		}
	}

	rows := get[payment.Page[payment.Operation]](u.node, allOperations+"&batch=batch-open&status=SUCCEEDED").Data
	eventually(u.t, "the open batch to count its paid rows", func() bool {
		batch := get[payment.Batch](u.node, "/v1/batches/batch-open")
		allPaid := batch.Count == int64(len(rows))
		return batch.Succeeded.Count == int64(len(rows)) && allPaid == (batch.State == payment.BatchDone)
	})
}

// checkProviderBooks requires one movement for each operation that succeeded at "main", and no other.
func (u *upgrade) checkProviderBooks() {
	moved := map[string][]books.Movement{}
	for _, movement := range u.bank.Books().Movements(0) {
		moved[movement.Key] = append(moved[movement.Key], movement)
	}
	for _, op := range get[payment.Page[payment.Operation]](u.node, allOperations+"&provider=main&status=SUCCEEDED").Data {
		found := moved[op.ProviderKey.String()]
		if len(found) != 1 || found[0].Amount != op.Amount || found[0].EndToEndID != op.EndToEndID {
			u.t.Errorf("for %+v, the provider moved %+v", op, found)
		}
		delete(moved, op.ProviderKey.String())
	}
	if len(moved) > 0 {
		u.t.Errorf("the provider also moved %+v", moved)
	}
}

// checkDayTotals reconciles the fixture's day, whose totals are stored, and compares them with that day's movements.
func (u *upgrade) checkDayTotals() {
	dateOf := func(at time.Time) string { return at.In(time.FixedZone("Brasília", -3*3600)).Format(time.DateOnly) }
	date, moved := dateOf(u.operation("withdrawal-paid").UpdatedAt), map[payment.Direction]pix.Amount{}
	for _, event := range get[payment.Page[payment.Event]](u.node, allEvents).Data {
		if m := event.Movement; m != nil && m.Provider == "main" && dateOf(m.MovedAt) == date {
			moved[m.Direction] += m.Amount
		}
	}
	printed, _ := u.try("reconcile", "--json", "--from", date, "--to", date) // exits 1 while any case is open
	reports := decode[struct{ Reports []reconcile.Report }](u.t, []byte(printed)).Reports
	agrees := func(day reconcile.Day) bool {
		return day.Date == date && day.In == moved[payment.In] && day.Out == moved[payment.Out]
	}
	if len(reports) != 1 || !reports[0].Complete || !slices.ContainsFunc(reports[0].Days, agrees) {
		u.t.Errorf("on %s the feed has %v, and reconcile says %s", date, moved, printed)
	}
}

func (u *upgrade) checkFeedContinues() {
	old := listed[payment.Event](u.t, u.released, allEvents)
	rest := get[payment.Page[payment.Event]](u.node, allEvents+"&after="+url.QueryEscape(u.released.LastCursor)).Data
	whole := get[payment.Page[payment.Event]](u.node, allEvents).Data
	followed := slices.Concat(old, rest)
	sameID := func(a, b payment.Event) bool { return a.ID == b.ID }
	if len(rest) == 0 || len(whole) < len(followed) || !slices.EqualFunc(followed, whole[:len(followed)], sameID) {
		u.t.Errorf("%d old events and the %d after their cursor are not the feed's %d", len(old), len(rest), len(whole))
	}
}

// checkPushContinues requires the subscriber to get what it had refused and what is new, and nothing else.
func (u *upgrade) checkPushContinues() {
	u.subscriber.mend()
	owed := map[string]bool{}
	for _, failure := range listed[push.FailedPush](u.t, u.released, failedPushes) {
		owed[failure.EventID] = true
	}
	old := listed[payment.Event](u.t, u.released, allEvents)
	for i, event := range get[payment.Page[payment.Event]](u.node, allEvents).Data {
		if i < len(old) && !owed[event.ID] {
			if u.subscriber.hasAccepted(event.ID) {
				u.t.Errorf("the old event %s was pushed again", event.ID)
			}
			continue
		}
		eventually(u.t, "the push of "+event.ID, func() bool {
			u.call("POST", failedPushes+"/resend", "")
			return u.subscriber.hasAccepted(event.ID)
		})
	}
}
