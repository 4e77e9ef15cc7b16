package console

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/pixonce/pixonce/internal/admission"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

const (
	sessionCookie = "pixonce_session"
	sessionLife   = 12 * time.Hour

	maxSessionReads = 2
	// wrongKeysBurst sign-ins may fail before they count as a flood.
	wrongKeysBurst = 30
)

var (
	errSignedOut = payment.Errorf(payment.Unauthorized, "there is no session")
	errBadKey    = refusal{http.StatusUnauthorized, "signin.refused"}
	errThrottled = refusal{http.StatusTooManyRequests, "signin.throttled"}
	errStale     = refusal{http.StatusGone, "error.stale"}

	encoding = base64.RawURLEncoding
)

// token is a session's secret. Only the browser has it, and all else is derived from it, so any
// node can serve any request.
type token string

func (t token) hash() []byte {
	sum := sha256.Sum256([]byte(t))
	return sum[:]
}

func (t token) derive(label string) []byte {
	mac := hmac.New(sha256.New, []byte(t))
	mac.Write([]byte(label))
	return mac.Sum(nil)
}

func (t token) csrf() string { return encoding.EncodeToString(t.derive("csrf")) }

func (t token) signed(csrf string) bool { return hmac.Equal([]byte(csrf), []byte(t.csrf())) }

// purpose keeps what was sealed for one use from being opened for another.
type purpose string

const (
	sealedTerm  purpose = "term"
	sealedFile  purpose = "file"
	sealedTally purpose = "tally"
)

// seal encrypts text for this session alone, so that it can stand in a URL, a page or a proxy's log.
func (t token) seal(use purpose, text string) string {
	return encoding.EncodeToString(t.cipher().Seal(nil, nil, []byte(text), []byte(use))) //nolint:gosec // this cipher draws its own nonce
}

func (t token) unseal(use purpose, sealed string) (string, error) {
	raw, err := encoding.DecodeString(sealed)
	if err == nil {
		raw, err = t.cipher().Open(nil, nil, raw, []byte(use))
	}
	if err != nil {
		return "", errStale
	}
	return string(raw), nil
}

func (t token) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(t.derive("seal")) // neither fails with a key of 32 bytes
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// identify finds the visit's session, and checks that its key is still valid.
func (c *console) identify(v *visit) error {
	cookie, err := v.Cookie(sessionCookie)
	if err != nil {
		return errSignedOut
	}
	if err := c.sessionReads.Acquire(v.Context(), 1); err != nil {
		return err
	}
	keyID, err := c.store.SessionKey(v.Context(), token(cookie.Value).hash(), core.TimeOf(time.Now()))
	c.sessionReads.Release(1)
	if err != nil {
		return err
	} else if keyID == "" {
		return errSignedOut
	}
	if v.who, err = c.Keys.Check(v.Context(), keyID); err != nil {
		return err
	}
	v.token = token(cookie.Value)
	return admission.Trust(v.Request)
}

func (c *console) signInPage(v *visit) error { return c.askForKey(v, nil) }

func (c *console) askForKey(v *visit, refused error) error {
	return c.render(v, page{name: "signin", title: v.say("signin.title"), refused: refused, data: withinConsole(v.Form.Get("next"))})
}

func (c *console) signIn(v *visit) error { return c.begin(v, v.field("key")) }

// SignInLink gives the path that signs in with a key. It works only with the built-in sandbox,
// since a URL keeps no secret.
func SignInLink(key string) string { return Root + "/enter?key=" + url.QueryEscape(key) }

func (c *console) enter(v *visit) error { return c.begin(v, v.query("key")) }

func (c *console) begin(v *visit, key string) error {
	who, err := c.Keys.Authenticate(v.Context(), key)
	if payment.CodeOf(err) == payment.Unauthorized {
		if c.wrongKeys.Refused(v.Request) {
			v.w.Header().Set("Retry-After", "1")
			return c.askForKey(v, errThrottled)
		}
		return c.askForKey(v, errBadKey)
	} else if err != nil {
		return err
	}
	fresh, now := token(rand.Text()), core.TimeOf(time.Now())
	if err := c.store.OpenSession(v.Context(), fresh.hash(), who.KeyID, now, now.Add(sessionLife)); err != nil {
		return err
	}
	if err := c.Keys.Audit(v.Context(), who.String(), "console.signin", "", ""); err != nil {
		return err
	}
	v.setCookie(sessionCookie, string(fresh), sessionLife)
	return v.goTo(withinConsole(v.Form.Get("next")))
}

func (c *console) signOut(v *visit) error {
	if err := c.store.CloseSession(v.Context(), v.token.hash()); err != nil {
		return err
	}
	v.setCookie(sessionCookie, "", -time.Second)
	return v.goTo(Root + "/signin")
}

func (v *visit) setCookie(name, value string, life time.Duration) {
	// Behind a proxy that ends TLS, the browser's Origin tells even if the proxy does not.
	secure := v.TLS != nil || strings.HasPrefix(v.Header.Get("Origin"), "https://") || v.Header.Get("X-Forwarded-Proto") == "https"
	http.SetCookie(v.w, &http.Cookie{ //nolint:gosec // Secure would lock out plain HTTP on loopback
		Name: name, Value: value, Path: Root, MaxAge: int(life.Seconds()), HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode,
	})
}

// signInPath leads back, after signing in, to the page that was asked for.
func signInPath(v *visit) string {
	if v.Method != http.MethodGet || v.URL.Path == Root+"/" {
		return Root + "/signin"
	}
	return Root + "/signin?next=" + url.QueryEscape(v.URL.RequestURI())
}

// withinConsole keeps a redirect from leaving the console.
func withinConsole(address string) string {
	target, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(path.Clean(target.Path), Root+"/") {
		return Root + "/"
	}
	return (&url.URL{Path: path.Clean(target.Path), RawQuery: target.RawQuery}).String()
}
