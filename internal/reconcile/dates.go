package reconcile

import (
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// firstPixYear keeps a mistyped year from asking for centuries of windows.
const firstPixYear = 2020

// Period turns two Brasília dates, both included, into a Request's times. Either may be empty.
func Period(firstDay, lastDay string, now time.Time) (from, to time.Time, err error) {
	if from, err = midnight("from", firstDay); err != nil {
		return from, to, err
	} else if from.After(now) {
		return from, to, payment.Invalid("from", "has not begun yet in Brasília, where it is now %s", moment(now))
	}
	if to, err = midnight("to", lastDay); err != nil || to.IsZero() {
		return from, to, err
	}
	if to.Before(from) {
		return from, to, payment.Invalid("to", "is before from")
	}
	return from, to.AddDate(0, 0, 1), nil
}

func midnight(field, date string) (time.Time, error) {
	if date == "" {
		return time.Time{}, nil
	}
	day, err := time.ParseInLocation(time.DateOnly, date, pix.Brasilia)
	if err != nil || day.Year() < firstPixYear {
		return day, payment.Invalid(field, "must be a date from %d on, written as 2026-01-31", firstPixYear)
	}
	return day, nil
}

func moment(t time.Time) string { return t.In(pix.Brasilia).Format("2006-01-02 15:04") }
