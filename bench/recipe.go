package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// The recipe at its quickest: one statement for each step, no shared balance row, no foreign keys,
// no events and no timeline. River and DBOS run the same statements, and add their own queue.
const (
	recipeSchema = `
		CREATE TABLE wallets (id text PRIMARY KEY, balance bigint NOT NULL, held bigint NOT NULL) WITH (fillfactor = 70);
		CREATE TABLE withdrawals (id uuid PRIMARY KEY, wallet text NOT NULL, amount bigint NOT NULL, pix_key text NOT NULL,
			status text NOT NULL, end_to_end_id text, due_at timestamptz NOT NULL);
		CREATE INDEX withdrawals_due ON withdrawals (due_at) WHERE status = 'pending';
		CREATE TABLE charges (id uuid PRIMARY KEY, wallet text NOT NULL, amount bigint NOT NULL, status text NOT NULL, end_to_end_id text);
		CREATE TABLE credits (end_to_end_id text PRIMARY KEY, wallet text NOT NULL, amount bigint NOT NULL, at timestamptz NOT NULL DEFAULT now());
		CREATE TABLE entries (id bigserial PRIMARY KEY, account text NOT NULL, amount bigint NOT NULL, reference text NOT NULL,
			at timestamptz NOT NULL DEFAULT now())`

	recipeAccept = `
		WITH accepted AS (
			INSERT INTO withdrawals (id, wallet, amount, pix_key, status, due_at)
			SELECT $1, id, $3, $4, 'pending', now() + $5 * interval '1 second' FROM wallets WHERE id = $2 AND balance - held >= $3 FOR UPDATE
			ON CONFLICT DO NOTHING RETURNING wallet, amount)
		UPDATE wallets SET held = held + accepted.amount FROM accepted WHERE wallets.id = accepted.wallet`

	recipeSettle = `
		WITH paid AS (
			UPDATE withdrawals SET status = 'paid', end_to_end_id = $2 WHERE id = $1 AND status <> 'paid' RETURNING wallet, amount),
		posted AS (
			INSERT INTO entries (account, amount, reference) SELECT wallet, -amount, $2 FROM paid UNION ALL SELECT 'provider', amount, $2 FROM paid)
		UPDATE wallets SET balance = balance - paid.amount, held = held - paid.amount FROM paid WHERE wallets.id = paid.wallet`

	recipeCredit = `
		WITH credited AS (
			INSERT INTO credits (end_to_end_id, wallet, amount) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING wallet, amount),
		posted AS (
			INSERT INTO entries (account, amount, reference) SELECT wallet, amount, $1 FROM credited UNION ALL SELECT 'provider', -amount, $1 FROM credited)
		UPDATE wallets SET balance = balance + credited.amount FROM credited WHERE wallets.id = credited.wallet`

	// recipeCharged also finds the wallet from the charge, and marks that paid, as pixonce does.
	recipeCharged = `
		WITH charge AS (
			UPDATE charges SET status = 'paid', end_to_end_id = $2 WHERE id = $1 AND status <> 'paid' AND amount = $3 RETURNING wallet, amount),
		credited AS (
			INSERT INTO credits (end_to_end_id, wallet, amount) SELECT $2, wallet, amount FROM charge ON CONFLICT DO NOTHING RETURNING wallet, amount),
		posted AS (
			INSERT INTO entries (account, amount, reference) SELECT wallet, amount, $2 FROM credited UNION ALL SELECT 'provider', -amount, $2 FROM credited)
		UPDATE wallets SET balance = balance + credited.amount FROM credited WHERE wallets.id = credited.wallet`

	// claimSeconds is how long a worker has before another may send the same withdrawal.
	claimSeconds = 60
)

// recipe is the tables and statements that all contenders but pixonce share.
type recipe struct {
	pool     *pgxpool.Pool
	provider *stub
}

type executor interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
}

func openRecipe(ctx context.Context, l *lab, provider *stub, connections int) (recipe, error) {
	url, err := l.newDatabase()
	if err != nil {
		return recipe{}, err
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return recipe{}, err
	}
	config.MaxConns, config.MinConns = int32(connections), int32(connections)
	// A plan made while the tables are small must stay an index lookup as they grow.
	config.ConnConfig.RuntimeParams["enable_seqscan"] = "off"
	config.ConnConfig.RuntimeParams["jit"] = "off"
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return recipe{}, err
	}
	_, err = pool.Exec(ctx, fmt.Sprintf(`%s;
		INSERT INTO wallets SELECT 'seller-' || lpad(n::text, 5, '0'), %d, 0 FROM generate_series(0, %d) n; ANALYZE wallets`,
		recipeSchema, opening, wallets-1))
	return recipe{pool, provider}, err
}

func accept(ctx context.Context, db executor, w item, dueInSeconds int) error {
	tag, err := db.Exec(ctx, recipeAccept, w.ID, w.Wallet, w.Amount, w.PixKey, dueInSeconds)
	if err == nil && tag.RowsAffected() != 1 {
		return errors.New("a withdrawal was not accepted")
	}
	return err
}

// pay sends a withdrawal and settles it. Both are safe to repeat.
func (r recipe) pay(ctx context.Context, w item) error {
	endToEndID, err := r.provider.send(ctx, w)
	if err == nil {
		_, err = r.pool.Exec(ctx, recipeSettle, w.ID, string(endToEndID))
	}
	return err
}

func (recipe) expect(context.Context, item) error { return nil }

func (r recipe) credit(ctx context.Context, c item) error {
	_, err := r.pool.Exec(ctx, recipeCredit, string(c.EndToEndID), c.Wallet, c.Amount)
	return err
}

func (r recipe) unsettled(ctx context.Context) (open bool, err error) {
	err = r.pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM withdrawals WHERE status = 'pending')").Scan(&open)
	return open, err
}

func (r recipe) audit(ctx context.Context) (found books, err error) {
	var unbalanced, wrong int64
	err = r.pool.QueryRow(ctx, `SELECT sum(balance)::bigint, sum(held)::bigint, (SELECT count(*) / 2 FROM entries),
		(SELECT coalesce(sum(amount), 0)::bigint FROM entries), count(*) FILTER (WHERE balance <> $1 + coalesce(moved, 0))
		FROM wallets LEFT JOIN (SELECT account, sum(amount) moved FROM entries GROUP BY account) sums ON account = id`, opening).
		Scan(&found.Balance, &found.Held, &found.Settled, &unbalanced, &wrong)
	if err == nil && (unbalanced != 0 || wrong != 0) {
		err = fmt.Errorf("the entries sum to %d, and %d wallets differ from theirs", unbalanced, wrong)
	}
	return found, err
}
