package pgtest

import (
	"fmt"
	"path/filepath"
	"testing"
)

// Snapshot stops the server, copies its data folder, and starts it again.
func (s *Server) Snapshot() error {
	if err := s.run("pg_ctl", "stop", "-m", "fast"); err != nil {
		return err
	}
	// The * passes over a name that begins with a dot.
	if err := s.shell(`rm -rf .snapshot && mkdir .snapshot && cp -pR * .snapshot`); err != nil {
		return err
	}
	return s.Restart()
}

// PutSnapshotBack stops the server, and gives it the data folder that Snapshot copied. Restart then plays a
// disk that was restored, and Promote a standby that had fallen that far behind.
func (s *Server) PutSnapshotBack() error {
	if err := s.Crash(); err != nil {
		return err
	}
	return s.shell(`test -d .snapshot && rm -rf * && cp -pR .snapshot/* .`)
}

// LoadDump loads a pg_dump of a database into a new one on the shared server, and gives that one's URL.
func LoadDump(t testing.TB, from string) (to string) {
	t.Helper()
	s, err := shared()
	require(t, err)
	to = URL(t)
	const script = `"$1" --file ".dump$$" "$3" && "$2" --no-psqlrc --set ON_ERROR_STOP=1 --file ".dump$$" "$4"`
	require(t, s.shell(script, filepath.Join(s.programs, "pg_dump"), filepath.Join(s.programs, "psql"), from, to))
	return to
}

// shell runs a script in the data folder, as the server's user.
func (s *Server) shell(script string, args ...string) error {
	cmd, err := s.command("/bin/sh", append([]string{"-c", script, "sh"}, args...)...)
	if err != nil {
		return err
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", script, err, output)
	}
	return nil
}
