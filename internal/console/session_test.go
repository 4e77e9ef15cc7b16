package console_test

import (
	"crypto/sha256"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/budget"
	"github.com/pixonce/pixonce/internal/console"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/pgtest"
)

func TestEveryRouteChecksTheSessionTheRoleAndTheForm(t *testing.T) {
	r := open(t, pixonce.Config{Database: sqlite(t), Sandbox: true})
	stranger, reader, writer, admin := r.stranger(), r.signIn(pixonce.RoleRead), r.signIn(pixonce.RoleWrite), r.signIn(pixonce.RoleAdmin)
	for _, route := range console.Routes() {
		path := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.TrimSuffix(route.Path, "{$}"), "x")
		as := func(u *user, csrf string, headers ...string) reply {
			return u.send(route.Method, path, formType, strings.NewReader("csrf="+csrf), headers...)
		}
		posts := route.Method == http.MethodPost
		if posts {
			as(admin, admin.csrf, "Sec-Fetch-Site", "cross-site").is(http.StatusForbidden)
		}
		if route.Role == "" {
			continue
		}
		if !as(stranger, admin.csrf).signedOut() {
			t.Errorf("%v needs no session", route)
		}
		if route.Role != access.Read {
			as(reader, reader.csrf).is(http.StatusForbidden).has("role")
		} else if posts && path != "/search" && path != "/signout" {
			t.Errorf("%v lets a read key post", route)
		}
		if route.Role == access.Admin {
			as(writer, writer.csrf).is(http.StatusForbidden).has("role")
		}
		if posts {
			as(admin, "").is(http.StatusForbidden).has("another site")
			as(admin, reader.csrf).is(http.StatusForbidden).has("another site")
		}
	}
}

func TestASessionWorksOnEveryNodeUntilItEnds(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		one, other := newRig(t, database), newRig(t, database)
		// Cookies know no ports, so one jar serves both nodes.
		elsewhere := func(u user) *user { u.url = other.url + "/console"; return &u }

		leaver := one.signIn(pixonce.RoleWrite)
		elsewhere(*leaver).search("anything").is(http.StatusOK).has("Nothing matches")
		home := must(url.Parse(one.url + "/console/"))
		stolen := leaver.Jar.Cookies(home)
		leaver.post("/signout")
		leaver.Jar.SetCookies(home, stolen)
		if !elsewhere(*leaver).get("/").signedOut() {
			t.Error("a session outlives signing out")
		}

		fired := one.signIn(pixonce.RoleAdmin)
		elsewhere(*fired).get("/audit").has("Signed in")
		check(one.RevokeKey(t.Context(), "dora-admin"))
		if !elsewhere(*fired).get("/").signedOut() {
			t.Error("a session outlives its key")
		}

		token := one.signIn(pixonce.RoleRead).Jar.Cookies(home)[0].Value
		hash, now := sha256.Sum256([]byte(token)), core.TimeOf(time.Now())
		keyAt := func(hash []byte, at core.Time) string {
			return must(one.engine.Store().SessionKey(t.Context(), hash, at))
		}
		if keyAt(hash[:], now.Add(11*time.Hour)) == "" || keyAt(hash[:], now.Add(13*time.Hour)) != "" || keyAt([]byte(token), now) != "" {
			t.Error("a session is not stored by its hash, for twelve hours")
		}
	})
}

func TestSigningIn(t *testing.T) {
	r := newRig(t, sqlite(t))
	key, u := r.key(pixonce.RoleRead), r.stranger()
	if next := u.get("/cases?resolved=1").value("next"); next != "/console/cases?resolved=1" {
		t.Errorf("signing in would lead to %s", next)
	}
	u.post("/signin", "key", key+"x").is(http.StatusUnauthorized).has("unknown").lacks(key)
	if !u.get(strings.TrimPrefix(console.SignInLink(key), "/console")).signedOut() {
		t.Error("a link signs in outside the sandbox")
	}

	u.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, next := range []string{"https://shop.example/", "//shop.example/console/", "/console/../..//shop.example", `/\shop.example`, "javascript:x"} {
		if to := u.post("/signin", "key", " "+key+"\n", "next", next).is(http.StatusSeeOther).Header.Get("Location"); to != "/console/" {
			t.Errorf("%s leads to %s", next, to)
		}
	}
	for scheme, secure := range map[string]bool{"http": false, "https": true} {
		answer := u.send(http.MethodPost, "/signin", formType, strings.NewReader("key="+key), "X-Forwarded-Proto", scheme)
		if c := answer.Cookies()[0]; !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Secure != secure || c.Path != "/console" {
			t.Errorf("over %s the cookie is %v", scheme, c)
		}
	}
	header := u.get("/signin").Header
	if policy := header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") || header.Get("Cache-Control") != "no-store" {
		t.Errorf("the headers are %v", header)
	}
}

func TestWrongKeysAreThrottledAndARightOneNever(t *testing.T) {
	r := newRig(t, sqlite(t))
	stranger := r.stranger()
	stranger.post("/signin", "key", "pixonce_wrong").is(http.StatusUnauthorized)
	r.until("a throttle", func() bool {
		return stranger.post("/signin", "key", "pixonce_wrong").StatusCode == http.StatusTooManyRequests
	})
	r.signIn(pixonce.RoleAdmin).get("/").is(http.StatusOK)
}

func TestAnAdminCanPauseWithNoMemoryToSpare(t *testing.T) {
	r := newRig(t, sqlite(t))
	all := budget.Callers.Account()
	defer all.Release()
	r.until("the whole budget", func() bool { return all.Take(budget.Callers.Size()) == nil })
	admin := r.signIn(pixonce.RoleAdmin)
	admin.get("/operations.csv").is(http.StatusServiceUnavailable).has("no memory to spare")
	admin.post("/pause").is(http.StatusOK)
	if !must(r.Backlog(t.Context())).Paused {
		t.Error("the gateway is not paused")
	}
}
