package store

import (
	"context"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

var errPooled = errors.New("the database's URL leads to a pooler that shares sessions between connections; " +
	"connect to PostgreSQL directly, or pool by session")

// refuseSharedSessions runs before any setting is made, since a pooler in transaction mode would pass
// it on to other programs. Each write checks again, in case a busy pooler gets past this.
func refuseSharedSessions(ctx context.Context, config *pgconn.Config) error {
	ctx, cancel := context.WithTimeout(ctx, config.ConnectTimeout+answerTimeout)
	defer cancel()
	first, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer first.Close(ctx)
	// A pooler makes up the process id that it greets a client with.
	if session, err := sessionOf(ctx, first, ""); err != nil || session == strconv.Itoa(int(first.PID())) {
		return err
	}
	second, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer second.Close(ctx)
	return keepTheirSessions(ctx, first, second)
}

// keepTheirSessions has one connection hold a transaction open between two queries of another. A
// pooler must then give it the session that the other had, or has many to choose from.
func keepTheirSessions(ctx context.Context, first, second *pgconn.PgConn) error {
	before, err := sessionOf(ctx, first, "")
	if err != nil {
		return err
	}
	other, err := sessionOf(ctx, second, "BEGIN;")
	if err != nil {
		return err
	}
	defer func() { _ = second.Exec(ctx, "ROLLBACK").Close() }()
	if other == before {
		return errPooled
	}
	after, err := sessionOf(ctx, first, "")
	if err == nil && after != before {
		return errPooled
	}
	return err
}

func sessionOf(ctx context.Context, conn *pgconn.PgConn, first string) (string, error) {
	row, err := queryRow(ctx, conn, first+readCommitted+"SELECT pg_backend_pid()")
	if err != nil {
		return "", err
	}
	return string(row[0]), nil
}

// queryRow gives the one row of a script's last statement, as text.
func queryRow(ctx context.Context, conn *pgconn.PgConn, script string) ([][]byte, error) {
	results, err := conn.Exec(ctx, script).ReadAll()
	if err != nil {
		return nil, err
	}
	return results[len(results)-1].Rows[0], nil
}
