package access_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, database string) (*access.Keyring, *store.Store) {
	s := must(store.Open(t.Context(), database, store.Options{}))
	t.Cleanup(func() { s.Close() })
	return access.New(s), s
}

func expect(t *testing.T, err error, code payment.Code) {
	t.Helper()
	if payment.CodeOf(err) != code {
		t.Errorf("got %v (%s), want %q", err, payment.CodeOf(err), code)
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestRolesAreRanked(t *testing.T) {
	roles := []access.Role{access.Read, access.Write, access.Admin}
	for i, held := range roles {
		for j, needed := range roles {
			if held.Allows(needed) != (i >= j) {
				t.Errorf("%s for %s", held, needed)
			}
		}
		if held.Allows("") || access.Role("root").Allows(held) {
			t.Errorf("an unknown role passed, beside %s", held)
		}
	}
}

func TestKeysAcrossNodes(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		ctx := t.Context()
		node, _ := open(t, database)
		command, _ := open(t, database)
		secret := must(command.Create(ctx, "backend", access.Write))
		who := must(node.Authenticate(ctx, secret))
		if who.Name != "backend" || who.Role != access.Write || must(node.Check(ctx, who.KeyID)) != who {
			t.Errorf("got %+v", who)
		}
		for _, wrong := range []string{"", who.KeyID, secret + "A", secret[:len(secret)-1], strings.ToLower(secret)} {
			expect(t, errOf(node.Authenticate(ctx, wrong)), payment.Unauthorized)
		}

		// The node keeps its cache warm throughout the revoke.
		var revoked atomic.Bool
		var user sync.WaitGroup
		user.Go(func() {
			for last := false; !last; {
				last = revoked.Load()
				if _, err := node.Authenticate(ctx, secret); last {
					expect(t, err, payment.Unauthorized)
				}
			}
		})
		expect(t, command.Revoke(ctx, "backend"), "")
		revoked.Store(true)
		user.Wait()
		expect(t, errOf(node.Check(ctx, who.KeyID)), payment.Unauthorized)
		expect(t, command.Revoke(ctx, who.KeyID), "")

		keys, log := must(node.List(ctx)), must(node.AuditLog(ctx, payment.Paging{})).Data
		if len(keys) != 1 || keys[0].RevokedAt.IsZero() || len(log) != 2 || log[0].Action != "key.revoke" || log[1].Subject != who.String() {
			t.Errorf("got %+v and %+v", keys, log)
		}
	})
}

func TestOnlyAHashIsStored(t *testing.T) {
	folder := t.TempDir()
	keys, _ := open(t, filepath.Join(folder, "pixonce.db"))
	secret := must(keys.Create(t.Context(), "findable", access.Read))
	var disk []byte
	for _, file := range must(filepath.Glob(folder + "/*")) {
		disk = append(disk, must(os.ReadFile(file))...)
	}
	if !bytes.Contains(disk, []byte("findable")) || bytes.Contains(disk, []byte(secret[len(secret)-16:])) {
		t.Error("the files should hold the key's name, and not its secret")
	}
}

func TestRefusals(t *testing.T) {
	ctx := t.Context()
	keys, s := open(t, filepath.Join(t.TempDir(), "pixonce.db"))
	for _, name := range []string{"", " ", "a\nb", "\x1b[2J", "\xff", strings.Repeat("a", 101)} {
		expect(t, errOf(keys.Create(ctx, name, access.Read)), payment.InvalidRequest)
	}
	expect(t, errOf(keys.Create(ctx, "a", "root")), payment.InvalidRequest)
	expect(t, keys.Revoke(ctx, "a"), payment.NotFound)

	secret := must(keys.Create(ctx, "twin", access.Read))
	must(keys.Create(ctx, "twin", access.Read))
	expect(t, keys.Revoke(ctx, "twin"), payment.Conflict)

	s.Close()
	expect(t, errOf(keys.Authenticate(ctx, secret)), payment.Unavailable)
	expect(t, keys.Audit(ctx, access.Operator, "gateway.pause", "", ""), payment.Unavailable)
}

func TestAuditLogKeepsConcurrentLinesAndPages(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		resolved := payment.Case{ID: "case", Resolution: &payment.Resolution{By: "ana"}}
		var writers sync.WaitGroup
		for node := range 2 {
			keys, _ := open(t, database)
			for i := range 5 {
				writers.Go(func() {
					expect(t, keys.Audit(t.Context(), "ana", "operation.ask", fmt.Sprint(node, i), ""), "")
					expect(t, keys.AuditResolution(t.Context(), resolved), "")
				})
			}
		}
		writers.Wait()
		keys, _ := open(t, database)
		subjects, lines := map[string]bool{}, 0
		for paging := (payment.Paging{Limit: 4}); lines == 0 || paging.After != ""; {
			page := must(keys.AuditLog(t.Context(), paging))
			for _, entry := range page.Data {
				subjects[entry.Subject] = true
			}
			lines, paging.After = lines+max(1, len(page.Data)), page.Next
		}
		if lines != 11 || len(subjects) != 11 {
			t.Errorf("got %d lines about %v", lines, subjects)
		}
	})
}
