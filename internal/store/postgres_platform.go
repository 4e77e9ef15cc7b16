package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// isDurable is SQL for "a commit outlasts a power cut". Neon runs with fsync off, because its commits wait for its
// own storage, which PostgreSQL sees as a synchronous standby named walproposer.
const isDurable = `(current_setting('fsync') = 'on' OR
	current_setting('synchronous_standby_names') = 'walproposer' AND ` + neonBranch + ` <> '')`

// neonBranch is SQL for the id of a Neon branch, and is empty on any other server.
const neonBranch = "coalesce(current_setting('neon.timeline_id', true), '')"

// platform is the SQL for the signs of a rewind, as far as the server gives them.
type platform struct{ timeline, serverID string }

// The timeline leads the name of the current log file. Any role may ask for both.
var ordinaryPlatform = platform{
	timeline: "('x' || left(pg_walfile_name(pg_current_wal_insert_lsn()), 8))::bit(32)::bigint",
	serverID: "(SELECT system_identifier FROM pg_control_system())",
}

// findPlatform lets only Aurora refuse these functions. Its instances share one volume, so a failover within a
// cluster loses no commit. On any other server, going without them would hide a failover that did.
func findPlatform(ctx context.Context, reads *sql.DB) (platform, error) {
	found := ordinaryPlatform
	for _, expression := range []*string{&found.timeline, &found.serverID} {
		var value int64
		err := reads.QueryRowContext(ctx, "SELECT "+*expression).Scan(&value)
		if _, refused := errors.AsType[*pgconn.PgError](err); refused && isAurora(ctx, reads) {
			*expression = "0::bigint"
		} else if err != nil {
			return found, fmt.Errorf("reading the server's identity and timeline, which show a failover or a restore: %w", err)
		}
	}
	return found, nil
}

func isAurora(ctx context.Context, reads *sql.DB) bool {
	var found bool
	err := reads.QueryRowContext(ctx, "SELECT EXISTS (SELECT FROM pg_proc WHERE proname = 'aurora_version')").Scan(&found)
	return err == nil && found
}

// noteDatabase is run once on the batches' connection. A Neon branch has its parent's ids, but for its own.
func (p platform) noteDatabase() string {
	return `SELECT set_config('pixonce.database', 'server ' || ` + p.serverID + ` || ' database ' ||
		(SELECT oid FROM pg_database WHERE datname = current_database()) ||
		coalesce(' branch ' || nullif(` + neonBranch + `, ''), ''), false);`
}

// IsUnverified reports whether a database is reached over a network with no check of its server's certificate.
func IsUnverified(database string) bool {
	if !IsPostgres(database) {
		return false
	}
	config, _, err := parsePostgresURL(database)
	if err != nil {
		return false // Open refuses it, and says why
	}
	// With sslmode=prefer, which is the default, the fallbacks include each host without TLS.
	for _, target := range append(config.Fallbacks, &pgconn.FallbackConfig{Host: config.Host, TLSConfig: config.TLSConfig}) {
		if !isLocal(target.Host) && !checksCertificate(target) {
			return true
		}
	}
	return false
}

func isLocal(host string) bool {
	return host == "localhost" || strings.HasPrefix(host, "/") || net.ParseIP(host).IsLoopback()
}

// checksCertificate accepts verify-ca only with a root of the operator's own, since anyone can get a certificate
// that the system's roots accept.
func checksCertificate(target *pgconn.FallbackConfig) bool {
	security := target.TLSConfig
	if security == nil {
		return false
	}
	return !security.InsecureSkipVerify || security.VerifyPeerCertificate != nil && security.RootCAs != nil
}
