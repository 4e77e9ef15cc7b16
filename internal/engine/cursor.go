package engine

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/pixonce/pixonce/internal/core"
)

// feedCursor names an event by its number and its time. After a restore that number is given to
// another event, and the time tells them apart.
type feedCursor struct {
	seq int64
	at  core.Time
}

const feedCursorFormat = "e%d-%d"

func (c feedCursor) String() string { return fmt.Sprintf(feedCursorFormat, c.seq, c.at) }

// signed adds proof that this database gave the cursor. A lost one stops all payouts, and so must not be
// something that a reader can make up.
func (c feedCursor) signed(key *core.Secret) string {
	const signatureBytes = 12
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte("feed cursor " + c.String())) // no externalId has a space, so no provider key gives this away
	return c.String() + "." + hex.EncodeToString(mac.Sum(nil)[:signatureBytes])
}

// parseFeedCursor takes a cursor with any signature or none, and says whether it is this database's.
func parseFeedCursor(text string, key *core.Secret) (c feedCursor, authentic bool, err error) {
	if text == "" {
		return c, false, nil
	}
	position, _, _ := strings.Cut(text, ".")
	if _, err := fmt.Sscanf(position, feedCursorFormat, &c.seq, &c.at); err != nil || c.seq < 0 || c.String() != position {
		return c, false, errBadCursor
	}
	return c, hmac.Equal([]byte(text), []byte(c.signed(key))), nil
}
