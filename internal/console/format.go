package console

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

const oneDay = 24 * time.Hour

// dayMonth writes "4 Jan". The month is a word, so no reader takes it for the day.
func (l language) dayMonth(t time.Time) string {
	t = t.In(pix.Brasilia)
	return strconv.Itoa(t.Day()) + " " + strings.Fields(l.say("format.months"))[t.Month()-1]
}

func (l language) date(t time.Time) string {
	return l.dayMonth(t) + t.In(pix.Brasilia).Format(" 2006")
}

// day rewrites a report's "2027-01-04".
func (l language) day(date string) string {
	midnight, err := time.ParseInLocation(time.DateOnly, date, pix.Brasilia)
	if err != nil {
		return date
	}
	return l.date(midnight)
}

func (l language) minute(t time.Time) string {
	return l.date(t) + t.In(pix.Brasilia).Format(", 15:04")
}

func (l language) second(t time.Time) string { return l.date(t) + ", " + clock(t) }

func clock(t time.Time) string { return t.In(pix.Brasilia).Format(time.TimeOnly) }

// age writes how long ago a time was, in its largest units.
func (l language) age(t time.Time) string {
	switch d := max(time.Since(t), 0); {
	case d < time.Minute:
		return l.say("format.seconds", d/time.Second)
	case d < time.Hour:
		return l.say("format.minutes", d/time.Minute)
	case d < 2*oneDay:
		return l.say("format.hours", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return l.say("format.days", d/oneDay)
	}
}

// number sets thousands apart with dots in both languages, as the amounts beside it do.
func number(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "." + digits[i:]
	}
	return digits
}

// count writes "1 payment" or "2 payments".
func (l language) count(noun string, n int64) string {
	if n == 1 {
		return l.say("one."+noun, "1")
	}
	return l.say("many."+noun, number(n))
}

// capitalised leaves alone a text that starts with a field's name, as "pixKey: ..." does.
func capitalised(text string) string {
	if word, _, _ := strings.Cut(text, " "); text == "" || strings.HasSuffix(word, ":") {
		return text
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// tone is the colour of a badge, or of a line in a story. Words always go with it.
type tone string

const (
	plain tone = "plain"
	busy  tone = "busy"
	good  tone = "good"
	warn  tone = "warn"
	bad   tone = "bad"
)

type badge struct {
	Text string
	Tone tone
}

// standing says where an operation stands: its stage while it is pending, and its status after.
func (l language) standing(op payment.Operation) badge {
	switch {
	case op.Status == payment.Succeeded:
		return badge{l.term("status", op.Status), good}
	case op.Status == payment.Failed:
		return badge{l.term("status", op.Status), bad}
	case op.Status != payment.Pending:
		return badge{l.term("status", op.Status), plain}
	case op.Stage == payment.StageUnknown || op.Stage == payment.StageReview || op.Stage == payment.StageApproval:
		return badge{l.term("stage", op.Stage), warn}
	case awaitsPayer(op):
		return badge{l.say("operation.awaiting"), busy}
	default:
		return badge{l.term("stage", op.Stage), busy}
	}
}

func awaitsPayer(op payment.Operation) bool {
	return op.Status == payment.Pending && op.BRCode != ""
}
