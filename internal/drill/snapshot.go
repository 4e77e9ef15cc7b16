package drill

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// This file plays a machine that goes back to an earlier snapshot. It keeps each file and table where it was,
// and takes back whatever lies beside the database too, so the database itself shows no trace of the rewind.
// No node may be running.

const snapshotPrefix = "snapshot_"

// forEachTable runs the statements, in which %1$I is a table and %2$I its copy, for each of a schema's tables.
const forEachTable = `BEGIN ISOLATION LEVEL REPEATABLE READ;
SET LOCAL search_path = %[1]s;
DO $body$ DECLARE t text; BEGIN
	FOR t IN SELECT tablename FROM pg_tables WHERE schemaname = '%[1]s' AND NOT starts_with(tablename, '%[2]s') LOOP
		EXECUTE format('%[3]s', t, '%[2]s' || t);
	END LOOP;
END $body$;
COMMIT`

func (s *scratch) takeSnapshot(ctx context.Context) error {
	if s.schema != "" {
		return s.execForEachTable(ctx, "CREATE TABLE %2$I AS TABLE %1$I")
	}
	names, err := s.filesNamed(sqliteName)
	for _, name := range names {
		err = errors.Join(err, s.copyFile(name, snapshotPrefix+name))
	}
	return err
}

func (s *scratch) putSnapshotBack(ctx context.Context) error {
	if s.schema != "" {
		return s.execForEachTable(ctx, "TRUNCATE %1$I; INSERT INTO %1$I TABLE %2$I")
	}
	beside, err := s.filesNamed(sqliteName + "-")
	for _, name := range beside {
		err = errors.Join(err, os.Remove(filepath.Join(s.folder, name)))
	}
	copies, unlisted := s.filesNamed(snapshotPrefix)
	for _, name := range copies {
		err = errors.Join(err, s.copyFile(name, strings.TrimPrefix(name, snapshotPrefix)))
	}
	return errors.Join(err, unlisted)
}

func (s *scratch) execForEachTable(ctx context.Context, statements string) error {
	return s.exec(ctx, patience, fmt.Sprintf(forEachTable, s.schema, snapshotPrefix, statements))
}

// filesNamed lists the scratch files whose names begin with a prefix.
func (s *scratch) filesNamed(prefix string) (names []string, err error) {
	entries, err := os.ReadDir(s.folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// copyFile writes into a target that exists, so that it stays the same file.
func (s *scratch) copyFile(from, to string) error {
	source, err := os.Open(filepath.Join(s.folder, from))
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(filepath.Join(s.folder, to))
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
