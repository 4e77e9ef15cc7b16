package pix

import (
	"errors"
	"fmt"
	"time"
)

// EndToEndID names one Pix, or one refund, across the settlement system.
// It is case-sensitive and opaque, since providers send ids that break the standard layout.
type EndToEndID string

const (
	maxEndToEndIDLength = 64
	endToEndTimeLayout  = "200601021504"
)

var errEndToEndID = errors.New("an end-to-end id has 1 to 64 letters or digits")

// ParseEndToEndID accepts 1 to 64 ASCII letters or digits, and changes nothing.
func ParseEndToEndID(text string) (EndToEndID, error) {
	if len(text) > maxEndToEndIDLength || !consistsOf(text, isAlphanumeric) {
		return "", errEndToEndID
	}
	return EndToEndID(text), nil
}

// NewEndToEndID builds an id in the standard layout. The prefix is 'E' for a
// payment and 'D' for a refund; ispb is the institution's code of up to eight
// characters. Distinct serials give distinct ids.
func NewEndToEndID(prefix byte, ispb string, at time.Time, serial uint64) EndToEndID {
	// Eleven places hold every uint64 in base 62, but not in strconv's largest base.
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	var suffix [11]byte
	for i := len(suffix) - 1; i >= 0; i-- {
		suffix[i] = alphabet[serial%62]
		serial /= 62
	}
	return EndToEndID(fmt.Sprintf("%c%08s%s%s", prefix, ispb, at.UTC().Format(endToEndTimeLayout), suffix[:]))
}

// IsStandard reports whether the id has the standard layout: E or D, and 31 more letters and digits.
func (id EndToEndID) IsStandard() bool {
	const length = 32
	return len(id) == length && (id[0] == 'E' || id[0] == 'D') && consistsOf(string(id), isAlphanumeric)
}

// IsReturn reports whether the id starts as a return's does.
func (id EndToEndID) IsReturn() bool { return id != "" && id[0] == 'D' }
