package core

import "time"

// Time is microseconds since 1970, as it is stored. Zero means never.
type Time int64

const (
	day            = 24 * time.Hour
	brasiliaOffset = -3 * time.Hour
)

// TimeOf converts from the standard library's time.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMicro())
}

// UTC converts to the standard library's time.
func (t Time) UTC() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(t)).UTC()
}

// Add gives the time d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Microseconds()) }

// Sub gives how long after u it is.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t-u) * time.Microsecond }

// Day numbers the time's day in Brasília, from 1970-01-01.
func (t Time) Day() int64 { return int64(t.Add(brasiliaOffset)) / day.Microseconds() }

// StartOfDay gives midnight in Brasília of the day with that number.
func StartOfDay(number int64) Time { return Time(number * day.Microseconds()).Add(-brasiliaOffset) }

// earliest gives the earlier of two times, ignoring one that is zero.
func earliest(a, b Time) Time {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
