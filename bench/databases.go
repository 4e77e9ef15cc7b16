package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgconn"
)

// newDatabase makes a PostgreSQL database, and gives the URL by which contenders reach it.
func (l *lab) newDatabase() (string, error) {
	url, err := l.postgres.NewDatabase()
	if err != nil {
		return "", err
	}
	config, err := pgconn.ParseConfig(url)
	l.discards = append(l.discards, func() error { return l.postgres.Exec("DROP DATABASE " + config.Database + " WITH (FORCE)") })
	if l.relay != "" {
		url = strings.Replace(url, l.postgres.Addr(), l.relay, 1)
	}
	return url, err
}

// newFile names a SQLite database.
func (l *lab) newFile() (string, error) {
	folder := filepath.Join(l.folder, uuid.NewString())
	l.discards = append(l.discards, func() error { return os.RemoveAll(folder) })
	return filepath.Join(folder, "pixonce.db"), os.Mkdir(folder, 0o700)
}

// discard removes the newest database, so that the next run does not pay for writing it out. That
// also lets PostgreSQL reuse its log files and buffers, as a server does once it has run for a while.
func (l *lab) discard() error {
	last := len(l.discards) - 1
	discard := l.discards[last]
	l.discards = l.discards[:last]
	return discard()
}
