package store

import (
	"context"
	"database/sql"
	"errors"
)

// OlderFormat is what Open does with a database that an earlier version may still be serving. A migration stops
// that version for good.
type OlderFormat int

// The choices.
const (
	MigrateOlder OlderFormat = iota
	// RefuseOlder fails with ErrOlderFormat.
	RefuseOlder
	// KeepOlder leaves the format as it is. Only PauseOlder, the API keys and the audit log can then be used.
	KeepOlder
)

// ErrOlderFormat refuses a database that needs a migration.
var ErrOlderFormat = errors.New("the database is in an earlier version's format, and was not migrated; " +
	"stop that version and start this one first (`pixonce serve`), or use that version's binary")

// PauseOlder pauses a database in any format. It counts as a commit, so that running nodes forget the rows that they
// hold. It leaves the time of the last commit alone, since that dates a snapshot.
func (s *Store) PauseOlder(ctx context.Context) error {
	return s.dialect.alter(ctx, func(ctx context.Context, tx *sql.Tx) error {
		return touchedOne(tx.ExecContext(ctx, "UPDATE gateway SET paused = TRUE, commits = commits + 1"))
	})
}
