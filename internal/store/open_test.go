package store

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/pgtest"
)

func execute(t testing.TB, s *Store, statement string) {
	t.Helper()
	noError(t, s.dialect.write(t.Context(), func(tx *sql.Tx) error {
		_, err := tx.ExecContext(t.Context(), statement)
		return err
	}))
}

func failsWith(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), pgtest.Password) {
		t.Fatalf("got %v, want an error with %q and no password", err, words)
	}
}

func openError(t testing.TB, database string, options Options) error {
	s, err := Open(t.Context(), database, options)
	if err == nil {
		noError(t, s.Close())
	}
	return err
}

func TestNodesThatStartTogetherMigrateOnce(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		var nodes [8]*Store
		var failures [len(nodes)]error
		var group sync.WaitGroup
		for i := range nodes {
			group.Go(func() { nodes[i], failures[i] = Open(t.Context(), database, Options{}) })
		}
		group.Wait()
		noError(t, errors.Join(failures[:]...))
		for _, s := range nodes {
			same(t, "one secret", *s.Secret() == *nodes[0].Secret() && *s.Secret() != core.Secret{}, true)
			noError(t, tryCommit(s, core.Changes{}))
			noError(t, s.Close())
		}
	})
}

func TestANewerSchemaIsRefused(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		execute(t, opened(t, database), "INSERT INTO migrations (name) VALUES ('9999_future.sql')")
		failsWith(t, openError(t, database, Options{}), "newer pixonce")
		failsWith(t, openError(t, database, Options{ReadOnly: true}), "newer pixonce")
	})
}

func TestOnlyAPlainOpenCreatesADatabase(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, database string) {
		for _, options := range []Options{{MustExist: true}, {ReadOnly: true}, {MustExist: true}} {
			failsWith(t, openError(t, database, options), "database")
		}
		noError(t, openError(t, database, Options{}))
		noError(t, openError(t, database, Options{ReadOnly: true}))
	})
}

func TestWritersOnSeveralNodesTakeTurns(t *testing.T) {
	const nodes, turns = 3, 20
	pgtest.Each(t, func(t *testing.T, database string) {
		first := opened(t, database)
		execute(t, first, "CREATE TABLE turns (number BIGINT NOT NULL PRIMARY KEY)")
		var group sync.WaitGroup
		for range nodes {
			s := opened(t, database)
			plain := func() error {
				return s.dialect.write(t.Context(), func(tx *sql.Tx) error {
					_, err := tx.ExecContext(t.Context(), "INSERT INTO turns SELECT COUNT(*) FROM turns")
					return err
				})
			}
			for _, write := range []func() error{plain, func() error { return tryCommit(s, core.Changes{}) }} {
				group.Go(func() {
					for range turns {
						if err := write(); err != nil {
							t.Error(err)
						}
					}
				})
			}
		}
		group.Wait()
		head, _ := loaded(t, first, core.Needs{})
		same(t, "commits counted", head.Gateway.Commits, nodes*turns)
	})
}

func TestSchemasShareAPostgresDatabase(t *testing.T) {
	url := pgtest.URL(t)
	ours := opened(t, url)
	execute(t, ours, "CREATE TABLE public.accounts AS SELECT 'the shop''s own' AS id; CREATE TABLE public.migrations AS SELECT 'theirs' AS name")
	other := opened(t, url+"&schema=user&search_path=public")

	// Each schema has a lock of its own.
	tx, _, _, err := ours.Begin(t.Context(), core.Needs{})
	noError(t, err)
	defer tx.Rollback()
	noError(t, tryCommit(other, core.Changes{Accounts: inserted(&core.Account{ID: "ana"})}))
	holds(t, ours, accounts)
	var id string
	noError(t, ours.reads.QueryRowContext(t.Context(), `SELECT id FROM "user".accounts`).Scan(&id))
	same(t, "the other schema's account", id, "ana")
}

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	url := pgtest.URL(t)
	for bad, words := range map[string]string{
		url + "&schema=Pix%22once":                                        "the schema",
		url + "&connect_timeout=soon":                                     "not valid",
		strings.Replace(url, "app:", "nobody:", 1):                        `"nobody" does not exist`,
		strings.Replace(url, "@", "%zz@", 1):                              "not valid",
		strings.Replace(url, "=disable", "=verify-ca&sslrootcert=/no", 1): "no such file",
	} {
		t.Run(words, func(t *testing.T) { failsWith(t, openError(t, bad, Options{}), words) })
	}
	// Unescaped, each of these makes part of the password look like another part of the URL.
	for _, mark := range "@/?#" {
		bad := strings.Replace(url, "app:", fmt.Sprintf("app:12%c", mark), 1)
		if config, _, err := parsePostgresURL(bad); err != nil {
			failsWith(t, err, "percent-encode")
		} else if !strings.HasSuffix(config.Password, pgtest.Password) {
			t.Errorf("a password with %c in it was taken apart", mark)
		}
	}
}
