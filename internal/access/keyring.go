package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

const (
	// trustedFor is how long a node trusts a key without reading it again.
	trustedFor = 250 * time.Millisecond
	// secretPrefix lets secret scanners find a key that has leaked.
	secretPrefix    = "pixonce_"
	maxNameLength   = 100
	unknownKeyReads = 2
)

var errNoKey = payment.Errorf(payment.Unauthorized, "the API key is missing, unknown or revoked; send a valid one as \"Authorization: Bearer KEY\"")

// Keyring makes, checks and revokes keys. It is safe for concurrent use, and beside other processes.
type Keyring struct {
	store *store.Store
	// trusted holds a *sighting by key id. Only stored keys enter it, so strangers cannot grow it.
	trusted sync.Map
	// unknown bounds the reads for keys that are not in trusted, so that strangers cannot hold every reader.
	unknown *semaphore.Weighted
}

type sighting struct {
	principal Principal
	hash      []byte
	// at is from before the read, so that a slow read cannot outlast Revoke's wait.
	at time.Time
}

// Key describes a key, without its secret.
type Key struct {
	Principal
	CreatedAt time.Time `json:"createdAt"`
	RevokedAt time.Time `json:"revokedAt,omitzero"`
}

// New gives the keyring of a database.
func New(s *store.Store) *Keyring {
	return &Keyring{store: s, unknown: semaphore.NewWeighted(unknownKeyReads)}
}

// digest gives a secret's hash and its key's id. A secret is 128 random bits, so a quick hash is enough.
func digest(secret string) (hash []byte, id string) {
	sum := sha256.Sum256([]byte(secret))
	return sum[:], "key_" + hex.EncodeToString(sum[:6])
}

// Create makes a key and gives its secret, which cannot be shown again. Keys may share a name, as
// they do while one replaces another.
func (k *Keyring) Create(ctx context.Context, name string, role Role) (secret string, err error) {
	if !slices.Contains(ranked, role) {
		return "", payment.Invalid("role", "must be read, write or admin")
	}
	if strings.TrimSpace(name) == "" || !utf8.ValidString(name) || utf8.RuneCountInString(name) > maxNameLength ||
		strings.ContainsFunc(name, func(c rune) bool { return !unicode.IsPrint(c) }) {
		return "", payment.Invalid("name", "must be 1 to %d printable characters", maxNameLength)
	}
	secret = secretPrefix + rand.Text()
	hash, id := digest(secret)
	line := auditLine(Operator, "key.create", Principal{KeyID: id, Name: name}.String(), string(role))
	if err := k.store.InsertAPIKey(ctx, store.APIKey{ID: id, Hash: hash, Name: name, Role: string(role), CreatedAt: line.At}, line); err != nil {
		return "", engine.Unanswered(err)
	}
	return secret, nil
}

// List gives every key, revoked ones too, oldest first.
func (k *Keyring) List(ctx context.Context) ([]Key, error) {
	stored, err := k.store.APIKeys(ctx)
	if err != nil {
		return nil, engine.Unanswered(err)
	}
	keys := make([]Key, len(stored))
	for i, key := range stored {
		keys[i] = Key{Principal: principalOf(key), CreatedAt: key.CreatedAt.UTC()}
		if key.RevokedAt != 0 {
			keys[i].RevokedAt = key.RevokedAt.UTC()
		}
	}
	return keys, nil
}

// Revoke ends the key with an id, or the one valid key with a name. Once it returns, no node accepts
// that key. Repeating it is harmless.
func (k *Keyring) Revoke(ctx context.Context, idOrName string) error {
	key, err := k.find(ctx, idOrName)
	if err != nil {
		return err
	}
	if err := k.store.RevokeAPIKey(ctx, key.KeyID, auditLine(Operator, "key.revoke", key.String(), "")); err != nil {
		return engine.Unanswered(err)
	}
	time.Sleep(trustedFor)
	return nil
}

func (k *Keyring) find(ctx context.Context, idOrName string) (Key, error) {
	keys, err := k.List(ctx)
	if err != nil {
		return Key{}, err
	}
	if i := slices.IndexFunc(keys, func(key Key) bool { return key.KeyID == idOrName }); i >= 0 {
		return keys[i], nil
	}
	named := slices.DeleteFunc(keys, func(key Key) bool { return key.Name != idOrName })
	valid := slices.DeleteFunc(slices.Clone(named), func(key Key) bool { return !key.RevokedAt.IsZero() })
	switch {
	case len(named) == 0:
		return Key{}, payment.Errorf(payment.NotFound, "no key has this id or name")
	case len(valid) == 0:
		return named[len(named)-1], nil
	case len(valid) > 1:
		return Key{}, payment.Errorf(payment.Conflict, "%d keys have this name; give the id of the one to revoke", len(valid))
	}
	return valid[0], nil
}

// Authenticate finds who holds a secret. Its error is Unauthorized, or Unavailable if the database failed.
func (k *Keyring) Authenticate(ctx context.Context, secret string) (Principal, error) {
	if !strings.HasPrefix(secret, secretPrefix) {
		return Principal{}, errNoKey
	}
	hash, id := digest(secret)
	seen, err := k.valid(ctx, id)
	if err != nil {
		return Principal{}, err
	}
	if subtle.ConstantTimeCompare(hash, seen.hash) != 1 {
		return Principal{}, errNoKey
	}
	return seen.principal, nil
}

// Check finds whether a key is still valid, for a session that began with Authenticate. An id is no
// secret, so never take it from a caller. Errors are those of Authenticate.
func (k *Keyring) Check(ctx context.Context, keyID string) (Principal, error) {
	seen, err := k.valid(ctx, keyID)
	if err != nil {
		return Principal{}, err
	}
	return seen.principal, nil
}

func (k *Keyring) valid(ctx context.Context, id string) (*sighting, error) {
	now := time.Now()
	cached, known := k.trusted.Load(id)
	if known && now.Sub(cached.(*sighting).at) < trustedFor {
		return cached.(*sighting), nil
	}
	if !known {
		if err := k.unknown.Acquire(ctx, 1); err != nil {
			return nil, engine.Unanswered(err)
		}
		defer k.unknown.Release(1)
	}
	key, err := k.store.APIKey(ctx, id)
	if err != nil {
		return nil, engine.Unanswered(err)
	}
	if key == nil || key.RevokedAt != 0 {
		k.trusted.Delete(id)
		return nil, errNoKey
	}
	seen := &sighting{principal: principalOf(*key), hash: key.Hash, at: now}
	k.trusted.Store(id, seen)
	return seen, nil
}

func principalOf(key store.APIKey) Principal {
	return Principal{KeyID: key.ID, Name: key.Name, Role: Role(key.Role)}
}

func auditLine(who, action, subject, detail string) store.AuditLine {
	return store.AuditLine{At: core.TimeOf(time.Now()), Who: who, Action: action, Subject: subject, Detail: detail}
}
