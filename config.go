package pixonce

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/push"
	"github.com/pixonce/pixonce/internal/settings"
	"github.com/pixonce/pixonce/internal/store"
)

// The defaults of a config file.
const (
	DefaultListen   = "127.0.0.1:8080"
	DefaultDatabase = "pixonce.db"
)

// Config describes a gateway. Each field with a toml tag is the setting of that name in the config
// file, and errors call it so. A zero setting takes its default, but Database is required.
type Config struct {
	// Listen is the address for `pixonce serve`. Open itself listens on none.
	Listen string `toml:"listen"`
	// WebhookListen is a second address for `pixonce serve`, which takes providers' webhooks and nothing else.
	WebhookListen string `toml:"webhook_listen"`
	// TLSCert and TLSKey are paths of PEM files. With them, Serve speaks HTTPS, and takes up each renewal.
	TLSCert string `toml:"tls_cert" path:"relative"`
	TLSKey  string `toml:"tls_key" path:"relative"`
	// PlainHTTP lets a live gateway serve without TLS beyond loopback, as behind a proxy that ends TLS.
	PlainHTTP bool `toml:"plain_http"`

	// Database is a SQLite path or a postgres:// URL.
	Database string `toml:"database" path:"relative"`
	// UnverifiedDatabase lets a live gateway use a remote PostgreSQL without checking its certificate.
	UnverifiedDatabase bool `toml:"unverified_database"`
	// SynchronousReplication declares that a PostgreSQL failover loses no commit, so that one does
	// not put the gateway into recovery.
	SynchronousReplication bool `toml:"synchronous_replication"`
	// GuardHistory has a test database watch for copies and old snapshots of itself, as a live one always does.
	GuardHistory bool `toml:"guard_history"`
	// MaxDowntime is how long such a database may go unserved before it counts as an old snapshot.
	MaxDowntime time.Duration `toml:"max_downtime" range:"1s..8760h"`
	// IDSecret turns ids that are not UUIDs into provider keys. It is 64 hex digits. A new database takes it, and
	// one that holds operations refuses any but its own.
	IDSecret string `toml:"id_secret"`

	// StuckAfter is how long an operation may stay open after its first send before a case opens.
	StuckAfter time.Duration `toml:"stuck_after" range:"1ms..720h"`
	// ReconcileEvery is the time between two comparisons with each provider.
	ReconcileEvery time.Duration `toml:"reconcile_every" range:"1ms..720h"`

	// Providers are the accounts that move the money. The first is the default.
	Providers []Provider `toml:"provider"`
	// Subscribers have every event pushed to them.
	Subscribers []Subscriber `toml:"subscriber"`

	// Sandbox runs the built-in sandbox as the only provider, with its controls under /_sandbox in
	// Handler. Such a database never opens against another provider, nor the reverse.
	Sandbox bool
	// Logger is slog.Default if nil.
	Logger *slog.Logger
}

// Subscriber is a receiver of pushed events.
type Subscriber struct {
	// Name identifies its place in the feed. Without one, a new URL is a new subscriber.
	Name string `toml:"name"`
	URL  string `toml:"url"`
	// Secret signs each event, per Standard Webhooks. It is whsec_ and then 24 or more bytes in base64.
	Secret string `toml:"secret"`
	// SkipHistory starts a new subscriber after the latest event, instead of at the first. It needs a Name.
	SkipHistory bool `toml:"skip_history"`
	// Concurrency is the most new events in flight to it, and Timeout bounds one request.
	Concurrency int           `toml:"concurrency" range:"1..1024"`
	Timeout     time.Duration `toml:"timeout" range:"1ms..5m"`
}

func (c Config) subscribers() []push.Subscriber {
	all := make([]push.Subscriber, len(c.Subscribers))
	for i, s := range c.Subscribers {
		all[i] = push.Subscriber(s)
	}
	return all
}

// LoadConfig reads a TOML file. ${NAME} in a string is read from the environment, and a relative
// path starts from the file's folder. Its errors name the setting at fault, and never its value.
func LoadConfig(path string) (Config, error) {
	database, err := filepath.Abs(filepath.Join(filepath.Dir(path), DefaultDatabase))
	if err != nil {
		return Config{}, err
	}
	config := Config{Listen: DefaultListen, Database: database}
	if err := settings.Load(path, &config); err != nil {
		return Config{}, err
	}
	if err := errors.Join(config.checkAddresses(), config.check()); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

func (c Config) checkAddresses() error {
	if c.WebhookListen == "" {
		return checkAddress("listen", c.Listen)
	}
	return errors.Join(checkAddress("listen", c.Listen), checkAddress("webhook_listen", c.WebhookListen))
}

func checkAddress(name, address string) error {
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("%s must be a host and a port, such as %q", name, DefaultListen)
	}
	return nil
}

// notAPath matches what would otherwise become a SQLite file with a password in its name.
var notAPath = regexp.MustCompile(`://|(^|[\s/\\])(host|dbname|password)=|(^|[/\\]):memory:$`)

func (c Config) check() error {
	switch postgres := store.IsPostgres(c.Database); {
	case c.Database == "" || !postgres && notAPath.MatchString(c.Database):
		return errors.New("database must be the path of a SQLite file, or a URL that starts with postgres://")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("tls_cert and tls_key go together: set both or neither")
	case c.Sandbox && postgres:
		return errors.New("the built-in sandbox keeps its books beside a SQLite file; with PostgreSQL, run `pixonce sandbox` and configure it as a provider")
	case c.Sandbox && len(c.Providers) > 0:
		return errors.New("the built-in sandbox runs with no other provider")
	}
	named := map[string]bool{}
	for i, p := range c.Providers {
		if err := p.check(); err != nil {
			return fmt.Errorf("provider %d: %w", i+1, err)
		}
		if named[p.Name] {
			return fmt.Errorf("two providers are named %q", p.Name)
		}
		named[p.Name] = true
	}
	_, secretErr := core.ParseSecret(c.IDSecret)
	return cmp.Or(secretErr, settings.Check(c), push.Check(c.subscribers()))
}
