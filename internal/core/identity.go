package core

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
)

// Identity is a caller's id and the key under which the provider knows it.
type Identity struct {
	ExternalID string
	Key        uuid.UUID
	// AsGiven is set if the caller spelt the id otherwise: a UUID with capitals.
	AsGiven string
}

// Secret keys the hash from an id to its provider key. It comes from the config, and lives in the database.
type Secret [32]byte

// PublicSecret is the Secret of a database whose config names none. It hides nothing, but a database that
// replaces a lost one has it too.
func PublicSecret() Secret { return sha256.Sum256([]byte("pixonce: the public id secret")) }

// ParseSecret reads the config's id_secret. It gives nil for none.
func ParseSecret(text string) (*Secret, error) {
	if text == "" {
		return nil, nil
	}
	secret, err := hex.DecodeString(text)
	if err != nil || len(secret) != len(Secret{}) {
		return nil, errors.New("id_secret must be 64 hex digits, as `pixonce init` writes and `pixonce id-secret` prints")
	}
	return (*Secret)(secret), nil
}

const canonicalUUIDLength = 36

var punctuatedCPF = regexp.MustCompile(`\d{3}\.\d{3}\.\d{3}-\d{2}`)

// Identify checks an externalId and gives its provider key. The key depends on nothing else, so a
// database restored from a backup sends the same key again.
func (s *Secret) Identify(externalID string) (Identity, error) {
	if len(externalID) == canonicalUUIDLength {
		if key, err := uuid.Parse(externalID); err == nil {
			if key == uuid.Nil {
				return Identity{}, payment.Invalid("externalId", "is the nil UUID, which usually means that an id was never set")
			}
			id := Identity{ExternalID: strings.ToLower(externalID), Key: key}
			if id.ExternalID != externalID {
				id.AsGiven = externalID
			}
			return id, nil
		}
	}
	if strings.Contains(externalID, "@") {
		return Identity{}, personalData("an e-mail address")
	}
	if err := CheckName("externalId", externalID); err != nil {
		return Identity{}, err
	}
	if strings.Contains(externalID, ".") && punctuatedCPF.MatchString(externalID) {
		return Identity{}, personalData("a CPF")
	}
	mac := hmac.New(sha256.New, s[:])
	mac.Write([]byte(externalID))
	return Identity{ExternalID: externalID, Key: shapedAsV4(mac.Sum(nil))}, nil
}

// CheckName checks an id, or the name of a wallet or a batch.
func CheckName(field, name string) error {
	if name == "" {
		return payment.Invalid(field, "is required")
	}
	if len(name) > payment.MaxIDLength {
		return payment.Invalid(field, "is longer than %d characters", payment.MaxIDLength)
	}
	for i, c := range name {
		if !isAlphanumeric(c) && (i == 0 || !strings.ContainsRune("._:-", c)) {
			return payment.Invalid(field, "must start with a letter or digit, and hold only A-Z a-z 0-9 . _ : -")
		}
	}
	return nil
}

func isAlphanumeric(c rune) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// checkImpersonal refuses an id that contains the request's own tax id or Pix key, however punctuated.
func checkImpersonal(externalID string, content Content) error {
	id := bare(externalID)
	if content.TaxID != "" && strings.Contains(id, bare(string(content.TaxID))) {
		return personalData("the request's taxId")
	}
	// A short key, such as a@b.co, would match ids by chance. A phone is often written without +55.
	const shortestTelling = 10
	key := bare(strings.TrimPrefix(content.PixKey.Value, "+55"))
	if len(key) >= shortestTelling && strings.Contains(id, key) {
		return personalData("the request's pixKey")
	}
	return nil
}

func bare(text string) string {
	return strings.Map(func(c rune) rune {
		if isAlphanumeric(c) {
			return c | ' ' // lower case, and a digit is unchanged
		}
		return -1
	}, text)
}

func personalData(what string) error {
	return payment.Invalid("externalId", "holds personal data (%s); use a random UUID", what)
}

// factID names a fact by its parts, so that it has the same id when it is written again after a restore.
func factID(parts ...string) uuid.UUID {
	text := make([]byte, 0, 128)
	for _, part := range parts {
		text = append(append(text, part...), 0)
	}
	sum := sha256.Sum256(text)
	return shapedAsV4(sum[:])
}

func shapedAsV4(hash []byte) uuid.UUID {
	id := uuid.UUID(hash[:16])
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	return id
}
