package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// Ledger is the part of the books that the checks consult.
type Ledger interface {
	History(kind books.Kind, key string) []books.Record
}

// suspicion is a check's verdict on one key; one with no message is an acquittal.
type suspicion struct {
	message  string
	certain  bool
	evidence *Request
}

var checks = []struct {
	rule int
	run  func(*trail, Ledger) suspicion
}{
	{1, newKeyOnRetry},
	{3, keyNotUUID},
	{4, keyReused},
	{5, personalKey},
	{6, neverAsked},
	{7, duplicateRefused},
}

func (t *trail) inDoubt() bool { return t.doubted && !t.shown && t.inFlight == 0 }

func paid(ledger Ledger, kind books.Kind, key string) bool {
	return slices.ContainsFunc(ledger.History(kind, key), func(r books.Record) bool { return r.State == books.Paid })
}

// newKeyOnRetry is never certain: two real payments can have the same payee and amount.
func newKeyOnRetry(t *trail, ledger Ledger) suspicion {
	if !t.inDoubt() || t.twin == nil {
		return suspicion{}
	}
	firstPaid := paid(ledger, t.order.Kind, t.order.Key)
	if t.asked && !firstPaid {
		return suspicion{}
	}
	message := fmt.Sprintf("A %s had no clear answer, was dropped, and was sent again under a new key.", t.order.Kind)
	if firstPaid && paid(ledger, t.order.Kind, t.twin.Key) {
		message += fmt.Sprintf(" Both were paid: %s too much.", t.order.Amount)
	}
	return suspicion{message: message + " Retry with the same key.", evidence: t.twin}
}

var (
	// Some providers allow no hyphen in a key.
	uuidPattern  = regexp.MustCompile(`^(?i:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32})$`)
	plainPattern = regexp.MustCompile(`[^@\s]@[^@\s]+\.[A-Za-z]{2}|\d{3}\.\d{3}\.\d{3}-\d{2}`)
	digitRun     = regexp.MustCompile(`\d{11,}`)
)

func keyNotUUID(t *trail, _ Ledger) suspicion {
	if uuidPattern.MatchString(t.order.Key) {
		return suspicion{}
	}
	return suspicion{message: "The key is not a UUID, so it may be built from data that can change or repeat. " +
		"Make a random UUID and save it before sending."}
}

func keyReused(t *trail, _ Ledger) suspicion {
	if t.reuse == nil {
		return suspicion{}
	}
	what := "another description"
	if t.reuseCertain {
		what = "other content"
	}
	return suspicion{certain: t.reuseCertain, evidence: t.reuse, message: "The key was sent again with " + what +
		". A provider runs only the first order, and may report its result for both. Give each operation its own key."}
}

func personalKey(t *trail, _ Ledger) suspicion {
	const advice = " Keys end up in logs and statements; use a random UUID."
	key, payee := alphanumeric(t.order.Key), alphanumeric(strings.TrimPrefix(t.order.PixKey, "+55"))
	if uuidPattern.MatchString(t.order.Key) && key != payee {
		return suspicion{}
	}
	holds := func(part string) bool { return len(part) >= 8 && strings.Contains(key, part) }
	if plainPattern.MatchString(t.order.Key) || holds(payee) || holds(alphanumeric(t.order.TaxID)) {
		return suspicion{certain: true, message: "The key holds a Pix key, a tax id or an e-mail address." + advice}
	}
	for _, digits := range digitRun.FindAllString(t.order.Key, -1) {
		if id, err := pix.ParseTaxID(digits); err == nil && id.IsCPF() {
			return suspicion{message: "The key holds eleven digits that pass the CPF check." + advice}
		}
	}
	return suspicion{}
}

func alphanumeric(text string) string {
	return strings.Map(func(r rune) rune {
		if ('0' <= r && r <= '9') || ('a' <= r && r <= 'z') {
			return r
		}
		return -1
	}, strings.ToLower(text))
}

// neverAsked is never certain: the client may yet ask.
func neverAsked(t *trail, ledger Ledger) suspicion {
	if !t.inDoubt() || t.asked {
		return suspicion{}
	}
	message := fmt.Sprintf("A %s had no clear answer, and no lookup, retry or webhook has cleared it up.", t.order.Kind)
	if paid(ledger, t.order.Kind, t.order.Key) {
		message += " It was paid."
	}
	return suspicion{message: message + " Look its key up until the provider answers."}
}

func duplicateRefused(t *trail, _ Ledger) suspicion {
	if t.refusal == nil {
		return suspicion{}
	}
	return suspicion{certain: deliberate(t.refusal.Status), evidence: t.refusal, message: fmt.Sprintf(
		"A webhook that had been accepted got %d when it came again. Book it once, and answer 2xx every time.",
		t.refusal.Status)}
}
