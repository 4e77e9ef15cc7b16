package drill

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	serverTimeout = 30 * time.Second
	sqliteName    = "drill.db"
)

// scratch is the folder and the database that a drill makes for itself.
type scratch struct {
	folder, database string
	// server and schema are set on PostgreSQL.
	server, schema string
}

func newScratch(ctx context.Context, postgres string) (*scratch, error) {
	folder, err := os.MkdirTemp("", "pixonce-drill-")
	if err != nil {
		return nil, err
	}
	s := &scratch{folder: folder, database: filepath.Join(folder, sqliteName)}
	if postgres != "" {
		if err := s.makeSchema(ctx, postgres); err != nil {
			return nil, errors.Join(err, s.remove())
		}
	}
	return s, nil
}

func (s *scratch) config() string { return filepath.Join(s.folder, "drill.toml") }

// errURL quotes no part of the URL: in one that is malformed, any part may be the password.
var errURL = errors.New("the database's URL is not valid; write postgres://user:password@host:5432/name, " +
	"and percent-encode any of @ : / ? # % in the password")

// makeSchema ignores any schema that the URL names. It fails if its own exists, so remove drops only what it made.
func (s *scratch) makeSchema(ctx context.Context, postgres string) error {
	address, err := url.Parse(postgres)
	if err != nil {
		return errURL
	}
	query := address.Query()
	query.Del("schema")
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	s.server = address.String()
	schema := "pixonce_drill_" + strings.ToLower(rand.Text()[:12])
	if err := s.exec(ctx, serverTimeout, "CREATE SCHEMA "+schema); err != nil {
		return fmt.Errorf("making a scratch schema: %w", err)
	}
	address.RawQuery = strings.TrimPrefix(address.RawQuery+"&schema="+schema, "&")
	s.database, s.schema = address.String(), schema
	return nil
}

// exec runs to its end even after an interrupt, so that no schema is made and forgotten.
func (s *scratch) exec(ctx context.Context, limit time.Duration, statement string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	config, err := pgx.ParseConfig(s.server)
	if err != nil || strings.Contains(config.Host+config.Database, "@") {
		return errURL
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

func (s *scratch) remove() error {
	err := os.RemoveAll(s.folder)
	if s.schema != "" {
		if failed := s.exec(context.Background(), serverTimeout, "DROP SCHEMA "+s.schema+" CASCADE"); failed != nil {
			err = errors.Join(err, fmt.Errorf("the scratch schema %s is left, and can be dropped: %w", s.schema, failed))
		}
	}
	return err
}
