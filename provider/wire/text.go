package wire

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
)

const (
	maxTextBytes = 16 << 10
	maxCodeBytes = 64
)

// Text makes a provider's text fit to store: at most 16 KiB of valid UTF-8, with no NUL.
func Text(raw string) string { return clean(raw, maxTextBytes) }

// Code does the same for a provider's short code, which gets 64 bytes.
func Code(raw string) string { return clean(raw, maxCodeBytes) }

func clean(raw string, limit int) string {
	return strings.ToValidUTF8(strings.ReplaceAll(raw[:min(len(raw), limit)], "\x00", "?"), "?")
}

// SecretMatches compares in constant time. An empty secret matches nothing.
func SecretMatches(given, secret string) bool {
	givenSum, secretSum := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(givenSum[:], secretSum[:]) == 1 && secret != ""
}

// secretsOf lists each secret in each spelling that a provider may echo, longest first so that a
// secret inside another leaves none of it behind.
func secretsOf(config Config) []string {
	authorizations := []string{config.Header.Get("Authorization")}
	if config.Token != nil {
		authorizations = append(authorizations, config.Token.Header.Get("Authorization"))
	}
	given := slices.Clone(config.Secrets)
	for _, value := range authorizations {
		given = append(given, value[strings.LastIndexByte(value, ' ')+1:])
	}
	var secrets []string
	for _, secret := range given {
		if secret != "" {
			quoted, _ := json.Marshal(secret) // a string always encodes
			secrets = append(secrets, secret, url.QueryEscape(secret), string(quoted[1:len(quoted)-1]))
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(secrets)
}

func (c *Client) redact(text, token string) string {
	const blank = "[secret]"
	if token != "" {
		text = strings.ReplaceAll(text, token, blank)
	}
	for _, secret := range c.secrets {
		text = strings.ReplaceAll(text, secret, blank)
	}
	return text
}

// redactError is for the transport's errors, which quote a malformed reply.
func (c *Client) redactError(err error, token string) error {
	if text := c.redact(err.Error(), token); text != err.Error() {
		return errors.New(text)
	}
	return err
}
