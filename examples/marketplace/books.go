package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/google/uuid"
	_ "modernc.org/sqlite"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

const schema = `
CREATE TABLE IF NOT EXISTS sellers (
	name      TEXT PRIMARY KEY,
	available INTEGER NOT NULL DEFAULT 0,
	held      INTEGER NOT NULL DEFAULT 0 CHECK (held >= 0)
);
CREATE TABLE IF NOT EXISTS orders (
	seq           INTEGER PRIMARY KEY,
	ref           TEXT NOT NULL UNIQUE,      -- our own name for it, such as an order number
	external_id   TEXT NOT NULL UNIQUE,      -- its name at the gateway, for life
	kind          TEXT NOT NULL,
	seller        TEXT NOT NULL,
	amount        INTEGER NOT NULL,
	target        TEXT NOT NULL,             -- a payout's Pix key, or the Pix that a refund sends back
	status        TEXT NOT NULL DEFAULT '',  -- empty until the gateway answers; SUCCEEDED only once its event is applied
	end_to_end_id TEXT NOT NULL DEFAULT '',
	changed_at    INTEGER NOT NULL           -- Unix seconds
);
CREATE INDEX IF NOT EXISTS unanswered_orders ON orders (seq) WHERE status = '';`

// terms are all that a request is made from, so that every retry has the same content.
type terms struct {
	kind   payment.Kind
	seller string
	amount pix.Amount
	target string
}

// order is a sale, payout or refund.
type order struct {
	terms
	ref, externalID string
	status          payment.Status
	endToEndID      pix.EndToEndID
}

func openBooks(ctx context.Context, path string) (*sql.DB, error) {
	// synchronous=FULL: an id that a power cut could erase is not saved.
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)")
	if err != nil {
		return nil, err
	}
	err = transact(ctx, db, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, schema+client.Schema)
		return err
	})
	return db, err
}

func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // the first error is the one to report
		return err
	}
	return tx.Commit()
}

// save gives a new order its id and holds its money, in one commit. The same ref again gives the
// same order, so a double click pays once.
func save(ctx context.Context, db *sql.DB, ref string, t terms) (order, error) {
	err := transact(ctx, db, func(tx *sql.Tx) error {
		inserted, err := changed(tx.ExecContext(ctx, `INSERT INTO orders (ref, external_id, kind, seller, amount, target, changed_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (ref) DO NOTHING`,
			ref, uuid.NewString(), t.kind, t.seller, t.amount, t.target, time.Now().Unix()))
		if err != nil || !inserted || t.kind == payment.Deposit {
			return err
		}
		held, err := changed(tx.ExecContext(ctx, `UPDATE sellers SET available = available - $1, held = held + $1
			WHERE name = $2 AND available >= $1`, t.amount, t.seller))
		if err == nil && !held {
			err = fmt.Errorf("%q does not have %s available", t.seller, t.amount)
		}
		return err
	})
	if err != nil {
		return order{}, err
	}
	saved, err := find(ctx, db, ref)
	if err == nil && saved.terms != t {
		err = fmt.Errorf("%q already names another order", ref)
	}
	return saved, err
}

// settle records an order's status, and releases its hold if that is final. Only the first final status
// counts, so it can be given any number of times. A payout that succeeded is released too: the effect of
// its event takes the money, in the same transaction.
func settle(ctx context.Context, tx *sql.Tx, op payment.Operation) error {
	var t terms
	err := tx.QueryRowContext(ctx, `UPDATE orders SET status = $1, end_to_end_id = $2, changed_at = $3
		WHERE external_id = $4 AND status NOT IN ('SUCCEEDED', 'FAILED', 'CANCELLED') RETURNING kind, seller, amount`,
		op.Status, op.EndToEndID, time.Now().Unix(), op.ExternalID).Scan(&t.kind, &t.seller, &t.amount)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil || t.kind == payment.Deposit || !op.Status.Final() {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE sellers SET held = held - $1, available = available + $1 WHERE name = $2`, t.amount, t.seller)
	return err
}

// addEffects runs once for each event, whatever its type. It is all that changes what a seller owns, so
// a refund that support made is debited like one of ours. That may leave a balance below zero.
func addEffects(ctx context.Context, tx *sql.Tx, event payment.Event) error {
	for _, effect := range event.Effects {
		seller, ours, err := sellerOf(ctx, tx, effect)
		if err != nil {
			return err
		}
		if !ours {
			continue
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO sellers (name, available) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET available = available + excluded.available`, seller, effect.Amount)
		if err != nil {
			return err
		}
	}
	return nil
}

// sellerOf gives the seller that an admin assigned the money to, or else the seller of its order. Money
// with neither stays under the gateway's name for our own, @business.
func sellerOf(ctx context.Context, tx *sql.Tx, effect payment.Effect) (seller string, ours bool, err error) {
	if effect.ExternalID == "" {
		return effect.Wallet, true, nil
	}
	found, err := orders(ctx, tx, `external_id = $1`, effect.ExternalID)
	if err != nil || len(found) == 0 {
		return "", false, err // the money belongs to another of the gateway's callers
	}
	if effect.Wallet == payment.Business {
		return found[0].seller, true, nil
	}
	return effect.Wallet, true, nil
}

func find(ctx context.Context, db *sql.DB, ref string) (order, error) {
	found, err := orders(ctx, db, `ref = $1`, ref)
	if err != nil {
		return order{}, err
	}
	if len(found) == 0 {
		return order{}, fmt.Errorf("no order is named %q", ref)
	}
	return found[0], nil
}

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// orders lists those that meet a condition, in the order in which they were made.
func orders(ctx context.Context, db querier, condition string, args ...any) ([]order, error) {
	const columns = `SELECT ref, external_id, kind, seller, amount, target, status, end_to_end_id FROM orders`
	rows, err := db.QueryContext(ctx, columns+` WHERE `+condition+` ORDER BY seq`, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var found []order
	for rows.Next() {
		var o order
		if err := rows.Scan(&o.ref, &o.externalID, &o.kind, &o.seller, &o.amount, &o.target, &o.status, &o.endToEndID); err != nil {
			return nil, err
		}
		found = append(found, o)
	}
	return found, rows.Err()
}

func changed(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}
