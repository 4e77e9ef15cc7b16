// Package access holds the API keys, their roles, and the log of what admins did.
package access

import (
	"slices"

	"github.com/pixonce/pixonce/payment"
)

// Role says what a key may do. Each role may do all that those before it may.
type Role string

// The roles.
const (
	Read  Role = "read"
	Write Role = "write"
	Admin Role = "admin"
)

var ranked = []Role{Read, Write, Admin}

// Allows reports whether the role reaches the one needed. An unknown role, on either side, allows nothing.
func (r Role) Allows(needed Role) bool {
	rank := slices.Index(ranked, needed)
	return rank >= 0 && slices.Index(ranked, r) >= rank
}

// Principal is the holder of a valid key.
type Principal struct {
	// KeyID is no secret. It tells apart keys of one name.
	KeyID string `json:"id"`
	Name  string `json:"name"`
	Role  Role   `json:"role"`
}

// String names the principal in the audit log.
func (p Principal) String() string { return p.Name + " (" + p.KeyID + ")" }

// Require refuses, as Forbidden, a principal whose role falls short.
func (p Principal) Require(needed Role) error {
	if !p.Role.Allows(needed) {
		return payment.Errorf(payment.Forbidden, "this needs the role %s, and the key's role is %s", needed, p.Role)
	}
	return nil
}
