package pgtest

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

var shared = sync.OnceValues(func() (*Server, error) { return Start() })

// Each runs a test on a new SQLite path, and then on a new PostgreSQL database.
func Each(t *testing.T, test func(t *testing.T, database string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "pixonce.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, URL(t)) })
}

// URL gives an empty database on the server that this process's tests share.
func URL(t testing.TB) string {
	t.Helper()
	s, err := shared()
	require(t, err)
	url, err := s.NewDatabase()
	require(t, err)
	return url
}

// Own gives a test a server to crash, restart or promote, and an empty database on it.
func Own(t testing.TB, settings ...string) (s *Server, url string) {
	t.Helper()
	s, err := Start(settings...)
	require(t, err)
	t.Cleanup(func() { require(t, s.Close()) })
	url, err = s.NewDatabase()
	require(t, err)
	return s, url
}

// require skips a test where there is no PostgreSQL, unless PIXONCE_NO_SKIP is set.
func require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNoPrograms) && os.Getenv("PIXONCE_NO_SKIP") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}
