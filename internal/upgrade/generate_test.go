package upgrade

import (
	"encoding/json"
	"flag"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
)

var (
	generateBinary = flag.String("generate.binary", "", "the absolute path of a released pixonce, to make fixtures with")
	generateFolder = flag.String("generate.folder", "", "the new folder of testdata that gets them, such as format2")
)

// TestGenerate writes a format's fixtures. Every gateway and sandbox in it is the released binary.
func TestGenerate(t *testing.T) {
	if *generateBinary == "" && *generateFolder == "" {
		return // this is a tool, and a skip would read as a check that was left out
	}
	if !filepath.IsAbs(*generateBinary) || *generateFolder == "" {
		t.Fatal("give -generate.binary an absolute path, and -generate.folder a name")
	}
	folder := filepath.Join("testdata", *generateFolder)
	check(t, os.MkdirAll("testdata", 0o755))
	check(t, os.Mkdir(folder, 0o755)) // fails rather than replace a released format's fixtures

	t.Run("sqlite", func(t *testing.T) {
		s := tellStory(t, *generateBinary, "pixonce.db")
		s.recordAnswers()
		s.run("backup", "backup.db")
		s.crash()
		s.save(folder, sqliteFixture, readFile(t, s.path("pixonce.db")))
		pack(t, folder, backupFixture.database, readFile(t, s.path("backup.db")))

		s.restoreAndServe("backup.db")
		s.recordAnswers()
		s.crash()
		s.save(folder, recoveryFixture, readFile(t, s.path("pixonce.db")))

		s.run("resume", "--yes")
		s.run("pause")
		pack(t, folder, resumedFixture.database, readFile(t, s.path("pixonce.db")))
	})
	t.Run("postgres", func(t *testing.T) {
		s := tellStory(t, *generateBinary, pgtest.URL(t))
		s.recordAnswers()
		s.crash()
		s.save(folder, postgresFixture, dump(t, s.database))
	})
}

// crash leaves a send claimed and a lease held, as a clean stop would not.
func (s *story) crash() {
	s.kill()
	// The last process to close a SQLite database folds its write-ahead log into the file.
	s.KeyList = json.RawMessage(s.run("key", "list", "--json"))
	if _, err := os.Stat(s.path("pixonce.db-wal")); err == nil {
		s.t.Fatal("the SQLite file is not the whole database")
	}
}

func (s *story) save(folder string, f fixture, database []byte) {
	text, err := json.MarshalIndent(s.transcript, "", " ")
	check(s.t, err)
	pack(s.t, folder, f.transcript, text)
	pack(s.t, folder, f.database, database)
	pack(s.t, folder, f.books, readFile(s.t, s.mainBank.path("books")))
}

// recordAnswers reads everything that the API shows of the database.
func (s *story) recordAnswers() {
	s.Answers, s.BatchResults = map[string]json.RawMessage{}, map[string]string{}
	for _, batch := range record[payment.Page[payment.Batch]](s, "/v1/batches").Data {
		path := "/v1/batches/" + batch.Name
		record[any](s, path)
		record[any](s, allOperations+"&batch="+batch.Name)
		s.BatchResults[path+"/result"] = string(s.call("GET", path+"/result", "").body)
	}
	for _, op := range record[payment.Page[payment.Operation]](s, allOperations).Data {
		record[any](s, "/v1/operations/"+op.ExternalID)
		record[any](s, "/v1/operations/"+op.ExternalID+"/timeline?limit=1000")
	}
	for _, wallet := range []string{"ana", "bia", "caio", "@business", "@suspense", "@provider:main", "@provider:former"} {
		record[any](s, "/v1/wallets/"+wallet)
		s.recordPages("/v1/wallets/" + wallet + "/entries?limit=4")
	}
	for _, path := range []string{openCases, "/v1/cases?status=resolved"} {
		for _, found := range record[payment.Page[payment.Case]](s, path).Data {
			record[any](s, "/v1/cases/"+found.ID)
		}
	}
	for _, path := range []string{
		allOperations + "&wallet=ana", allOperations + "&status=FAILED", allOperations + "&kind=refund",
		allEvents, failedPushes, "/v1/reconciliations", "/v1/audit?limit=1000",
	} {
		record[any](s, path)
	}
	s.recordPages("/v1/operations?limit=7")
	s.LastCursor = s.recordPages("/v1/events?limit=1")
}

func record[T any](s *story, path string) T {
	s.Answers[path] = s.call("GET", path, "").body
	return decode[T](s.t, s.Answers[path])
}

// recordPages follows a list's cursors, so that each is in a recorded path. It gives the last.
func (s *story) recordPages(path string) (cursor string) {
	for {
		next := record[payment.Page[any]](s, path+"&after="+url.QueryEscape(cursor)).Next
		if next == "" || next == cursor {
			return cursor
		}
		cursor = next
	}
}

// sessionLines are a dump's commands to psql, and its settings, some of which older servers lack.
var sessionLines = regexp.MustCompile(`(?m)^(\\|SET |SELECT pg_catalog\.set_config).*\n`)

// dump gives a PostgreSQL database as plain SQL, which any driver can run.
func dump(t *testing.T, database string) []byte {
	program := "pg_dump"
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_dump"); len(found) > 0 {
		program = found[len(found)-1]
	}
	var stderr strings.Builder
	command := exec.Command(program, "--inserts", "--no-owner", "--no-privileges", database)
	command.Stderr = &stderr
	script, err := command.Output()
	if err != nil {
		t.Fatalf("pg_dump: %v\n%s", err, &stderr)
	}
	return sessionLines.ReplaceAll(script, nil)
}
