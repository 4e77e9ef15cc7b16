package pixonce_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce"
)

func load(t *testing.T, text string) (config pixonce.Config, folder string, err error) {
	t.Helper()
	folder = t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "pixonce.toml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err = pixonce.LoadConfig(filepath.Join(folder, "pixonce.toml"))
	return config, folder, err
}

const fullConfig = `listen = "0.0.0.0:8443"
database = "data/books.db"
tls_cert = "cert.pem"
tls_key = "/etc/key.pem"
stuck_after = "${STUCK}"
synchronous_replication = true
guard_history = true
max_downtime = "1s"

[[provider]]
name = "main"
kind = "efi"
client_secret = "a$b-${SECRET}-$${SECRET}"
certificate = "efi.p12"
concurrency = 8
rate_limit = 0.5
fee_in = { fixed = 10, basis_points = 119 }

[[provider]]
name = "spare"
kind = "woovi"
rate_limit = 0
`

func TestLoadConfig(t *testing.T) {
	t.Setenv("SECRET", `"${STUCK}\`)
	t.Setenv("STUCK", "1h")
	for _, text := range []string{fullConfig, "\ufeff" + strings.ReplaceAll(fullConfig, "\n", "\r\n")} {
		got, folder, err := load(t, text)
		want := pixonce.Config{
			Listen: "0.0.0.0:8443", Database: filepath.Join(folder, "data/books.db"), TLSCert: filepath.Join(folder, "cert.pem"), TLSKey: "/etc/key.pem",
			StuckAfter: time.Hour, SynchronousReplication: true, GuardHistory: true, MaxDowntime: time.Second,
			Providers: []pixonce.Provider{
				{Name: "main", Kind: "efi", ClientSecret: `a$b-"${STUCK}\-${SECRET}`, Certificate: filepath.Join(folder, "efi.p12"),
					Concurrency: 8, RateLimit: 0.5, FeeIn: pixonce.Fee{Fixed: 10, BasisPoints: 119}},
				{Name: "spare", Kind: "woovi"},
			},
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v:\n got %+v\nwant %+v", err, got, want)
		}
	}
	if got, folder, err := load(t, ""); err != nil || got.Listen != pixonce.DefaultListen || got.Database != filepath.Join(folder, "pixonce.db") {
		t.Errorf("an empty file gave %+v, %v", got, err)
	}
	if got, _, err := load(t, `database = "postgres://db/pixonce"`); err != nil || got.Database != "postgres://db/pixonce" {
		t.Errorf("a URL gave %+v, %v", got, err)
	}
}

func TestConfigErrorsNameTheSettingAndNoSecret(t *testing.T) {
	const secret, lbpay = "99887766554433221100", "[[provider]]\nname = 'main'\nkind = 'lbpay'\n"
	t.Setenv("SECRET", secret)
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		`databse = "${SECRET}"`:                         `unknown setting "databse"`,
		`Listen = "127.0.0.1:1"`:                        `unknown setting "Listen"`,
		`sandbox = true`:                                `unknown setting "sandbox"`,
		`database = "${EMPTY}"`:                         "database must be",
		`database = "mysql://u:${SECRET}@db/x"`:         "database must be",
		`database = "host=db password=${SECRET}"`:       "database must be",
		`database = ":memory:"`:                         "database must be",
		`listen = "${SECRET}"`:                          "listen must be",
		"listen =\u00a0':1'":                            "no-break space",
		"listen = ':1'\rdatabase = 'a'":                 "CR alone",
		`listen = 8080`:                                 "listen must be text",
		`stuck_after = 15`:                              "stuck_after must be a duration",
		`stuck_after = "${SECRET}"`:                     "stuck_after must be a duration",
		`reconcile_every = "0s"`:                        "reconcile_every must be from",
		`max_downtime = "999ms"`:                        "max_downtime must be from",
		`max_downtime = "8761h"`:                        "max_downtime must be from",
		`id_secret = "${SECRET}"`:                       "id_secret must be 64 hex digits",
		`id_secret = "${SECRET}${SECRET}${SECRET}zzzz"`: "id_secret must be 64 hex digits",
		`tls_cert = "cert.pem"`:                         "tls_key",
		`synchronous_replication = "yes"`:               "true or false",
		`database = "C:\pixonce\books.db"`:              "single quotes",
		"listen = ':1'\nlisten = ':2'":                  "listen is already defined",
		"[provider]\nname = 'main'":                     "[[provider]]",
		"[[provider]]\nkind = 'efi'":                    "provider 1: name",
		"[[provider]]\nname = 'a/b'\nkind = 'efi'":      "provider 1: name",
		"[[provider]]\nname = 'a'\nkind = '${SECRET}'":  "provider 1: kind",
		lbpay + lbpay:                                   "two providers",
		lbpay + `client_secret = "${UNSET_NAME}"`:       "provider 1: client_secret: the environment variable UNSET_NAME is not set",
		lbpay + `client_secret = "${` + secret + `"`:    "client_secret: ${ must be followed",
		lbpay + "client_secret = " + secret:             "pixonce.toml:4:",
		lbpay + `client_secret = "` + secret:            "pixonce.toml:4:",
		lbpay + `app_id = "${SECRET}"`:                  "app_id is a setting of kind woovi",
		lbpay + `database = "x.db"`:                     `provider 1: unknown setting "database"`,
		lbpay + "concurrency = 0":                       "concurrency must be from 1",
		lbpay + "concurrency = 1.5":                     "concurrency must be a whole number",
		lbpay + "rate_limit = nan":                      "rate_limit must be from",
		lbpay + "rate_limit = -1":                       "rate_limit must be from",
		lbpay + `timeout = "-1s"`:                       "timeout must be from",
		lbpay + "fee_in = 5":                            "fee_in must be a table",
		lbpay + "fee_out = { basis_points = 10001 }":    "fee_out: basis_points must be from",
		strings.Repeat("#", 1<<20+1):                    "up to 1048576 bytes",
	} {
		if _, _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%.200s\ngave %v, not %q", text, err, want)
		}
	}
}
