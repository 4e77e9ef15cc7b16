package upgrade

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox"
)

// fixture names the files of one database in a format's folder. Each is stored gzipped.
type fixture struct {
	name string
	// database is a SQLite file or a PostgreSQL dump, transcript is its transcript as JSON, and books are
	// the sandbox's books for the provider "main".
	database, transcript, books string
}

var (
	sqliteFixture   = fixture{"sqlite", "sqlite.db", "sqlite.json", "sqlite.books"}
	backupFixture   = fixture{"backup", "backup.db", "sqlite.json", "sqlite.books"}
	recoveryFixture = fixture{"recovery", "recovery.db", "recovery.json", "sqlite.books"}
	resumedFixture  = fixture{"resumed", "resumed.db", "recovery.json", "sqlite.books"}
	postgresFixture = fixture{"postgres", "postgres.sql", "postgres.json", "postgres.books"}
)

// transcript is what a released binary was asked, and what it answered.
type transcript struct {
	// BeganAt is earlier than everything in the database.
	BeganAt time.Time `json:"beganAt"`
	// APIKeys has each key's secret by its name, and KeyList is the output of `key list --json`.
	APIKeys map[string]string `json:"apiKeys"`
	KeyList json.RawMessage   `json:"keyList"`
	// SessionCookie is that of an admin who signed in to the console.
	SessionCookie string  `json:"sessionCookie"`
	Writes        []write `json:"writes"`
	// Answers has the body of each GET by its path, and BatchResults has the same for those that are CSV.
	Answers      map[string]json.RawMessage `json:"answers"`
	BatchResults map[string]string          `json:"batchResults"`
	// LastCursor is where a consumer that had read the whole feed stood.
	LastCursor string `json:"lastCursor"`
}

// write is a POST that the gateway stored.
type write struct {
	Path string `json:"path"`
	Body string `json:"body"`
}

const (
	allOperations = "/v1/operations?limit=1000"
	allEvents     = "/v1/events?limit=1000"
	openCases     = "/v1/cases?limit=1000"
	failedPushes  = "/v1/subscribers/backend/failures"
)

func listed[T any](t *testing.T, released transcript, path string) []T {
	t.Helper()
	return decode[payment.Page[T]](t, released.Answers[path]).Data
}

// eachFormat runs a test in parallel for each folder of testdata.
func eachFormat(t *testing.T, test func(t *testing.T, folder string)) {
	t.Parallel()
	formats, err := os.ReadDir("testdata")
	check(t, err)
	for _, format := range formats {
		t.Run(format.Name(), func(t *testing.T) {
			t.Parallel()
			test(t, filepath.Join("testdata", format.Name()))
		})
	}
}

func pack(t *testing.T, folder, name string, content []byte) {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(content)
	check(t, err)
	check(t, writer.Close())
	check(t, os.WriteFile(filepath.Join(folder, name+".gz"), packed.Bytes(), 0o644))
}

func unpack(t *testing.T, folder, name string) []byte {
	t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(readFile(t, filepath.Join(folder, name+".gz"))))
	check(t, err)
	content, err := io.ReadAll(reader)
	check(t, err)
	return content
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return content
}

// load copies the fixture's database to a new SQLite path, or into an empty PostgreSQL database.
func (f fixture) load(t *testing.T, folder, database string) {
	t.Helper()
	content := unpack(t, folder, f.database)
	if isPostgres(database) {
		execSQL(t, database, string(content))
	} else {
		check(t, os.WriteFile(database, content, 0o600))
	}
}

// bank is today's sandbox, in the test's own process. It sends no webhooks.
type bank struct {
	*sandbox.Sandbox
	url string
}

// startBank continues from the given books, if there are any.
func startBank(t *testing.T, books []byte) bank {
	t.Helper()
	path := filepath.Join(t.TempDir(), "books")
	check(t, os.WriteFile(path, books, 0o600))
	provider, err := sandbox.New(sandbox.Options{Dialect: "lbpay", BooksFile: path})
	check(t, err)
	server := httptest.NewServer(provider)
	t.Cleanup(func() {
		server.Close()
		check(t, provider.Close())
	})
	return bank{provider, server.URL}
}

func (b bank) table() string { return providerTable("main", "lbpay", b.url, "20ms", "1s") }

// subscriber takes pushed events. Until it is mended, it refuses those about a returned withdrawal.
type subscriber struct {
	url string

	mu       sync.Mutex
	mended   bool
	accepted map[string]bool
}

func startSubscriber(t *testing.T) *subscriber {
	s := &subscriber{accepted: map[string]bool{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *subscriber) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var event payment.Event
	err := json.NewDecoder(r.Body).Decode(&event)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || event.Type == payment.WithdrawalReturned && !s.mended {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	s.accepted[event.ID] = true
}

func (s *subscriber) mend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mended = true
}

func (s *subscriber) hasAccepted(eventID string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.accepted[eventID]
}

func (s *subscriber) table() string {
	const secret = "whsec_dGVzdCBkYXRhLCBhbmQgbm90IGEgcmVhbCBzZWNyZXQ="
	return fmt.Sprintf("[[subscriber]]\nname = \"backend\"\nurl = %q\nsecret = %q\n", s.url, secret)
}
