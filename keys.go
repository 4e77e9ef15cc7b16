package pixonce

import (
	"context"
	"time"

	"github.com/pixonce/pixonce/internal/access"
)

// Role says what an API key may do. Each may do all that those before it may.
type Role string

// The roles.
const (
	RoleRead  Role = "read"
	RoleWrite Role = "write"
	RoleAdmin Role = "admin"
)

// Key describes an API key, without its secret.
type Key struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Role      Role      `json:"role"`
	CreatedAt time.Time `json:"createdAt"`
	RevokedAt time.Time `json:"revokedAt,omitzero"`
}

// CreateKey makes a key for Handler's API, and gives its secret. Only a hash of that is stored.
func (g *Gateway) CreateKey(ctx context.Context, name string, role Role) (secret string, err error) {
	return g.keys.Create(ctx, name, access.Role(role))
}

// Keys lists every key, revoked ones too, oldest first.
func (g *Gateway) Keys(ctx context.Context) ([]Key, error) {
	stored, err := g.keys.List(ctx)
	keys := make([]Key, len(stored))
	for i, key := range stored {
		keys[i] = Key{ID: key.KeyID, Name: key.Name, Role: Role(key.Role), CreatedAt: key.CreatedAt, RevokedAt: key.RevokedAt}
	}
	return keys, err
}

// RevokeKey ends the key with an id, or the one valid key with a name. Once it returns, no node accepts it.
func (g *Gateway) RevokeKey(ctx context.Context, idOrName string) error {
	return g.keys.Revoke(ctx, idOrName)
}
