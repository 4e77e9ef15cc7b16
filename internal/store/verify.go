package store

import (
	"context"
	"database/sql"
	"fmt"
)

// Verdict is what Verify found.
type Verdict struct {
	Operations int64 `json:"operations"`
	Movements  int64 `json:"movements"`
	Events     int64 `json:"events"`
	// Violations is empty if the books are sound. It lists up to 20 for each check.
	Violations []Violation `json:"violations"`
}

// Violation is one place where an invariant does not hold.
type Violation struct {
	Invariant int    `json:"invariant"`
	Message   string `json:"message"`
}

// check compares two ways of reaching the same figure. Each of its queries gives (subject, amount)
// rows, and for every subject the two must add up to the same.
type check struct {
	invariant       int
	message         string // takes the subject, and both sums
	stored, derived string
	// atMost lets the derived sum fall short of the stored one.
	atMost bool
}

// wholeWhere leads with progress, so that SQLite reads both tables in order.
const wholeWhere = " FROM progress CROSS JOIN operations WHERE seq = operation_seq AND "

const statusEvent = "(type LIKE '%.succeeded' OR type LIKE '%.failed' OR type LIKE '%.cancelled' OR type LIKE '%.expired')"

func numbered(key string) string {
	return " WHERE " + key + " BETWEEN 1 AND (SELECT last_operation FROM gateway)"
}

// The checks recompute from the rows alone, and share no code with the rules that wrote them. They read only
// format 1's columns, so that an old backup can be checked as it is. An event's effects are its entry's sides,
// so the second check also shows that each wallet's balance is the sum of its effects.
var checks = []check{
	{invariant: 1, message: "%s: the balances sum to %d, not %d",
		stored:  "SELECT 'ledger', balance FROM accounts",
		derived: "SELECT 'ledger', 0"},
	{invariant: 1, message: "account %s has a balance of %d, and its entries sum to %d",
		stored:  "SELECT id, balance FROM accounts",
		derived: "SELECT to_account, booked FROM events UNION ALL SELECT from_account, -booked FROM events"},
	{invariant: 1, message: "account %s has a balance of %d, and its statement ends at %d",
		stored: "SELECT id, balance FROM accounts",
		derived: `SELECT accounts.id, CASE WHEN from_account = accounts.id THEN from_balance ELSE to_balance END
			FROM accounts JOIN events ON seq = last_entry`},

	{invariant: 2, message: "account %s holds %d, and its open withdrawals and refunds sum to %d",
		stored:  "SELECT id, held FROM accounts",
		derived: "SELECT account, amount" + wholeWhere + isPending + " AND kind <> 'deposit'"},
	{invariant: 2, message: "Pix %s has %d reserved, and its open refunds sum to %d",
		stored:  "SELECT end_to_end_id, reserved FROM movements WHERE reserved <> 0",
		derived: "SELECT original, amount" + wholeWhere + isPending + " AND kind = 'refund'"},
	{invariant: 2, message: "provider number %s counts %d open operations, and %d are open with a call due",
		stored:  "SELECT seq, open_operations FROM providers",
		derived: "SELECT provider_seq, 1 FROM progress WHERE " + isPending + " AND due_at > 0"},

	// A withdrawal that was paid before the provider named its Pix has its entry under the operation.
	{invariant: 3, message: "movement number %s is for %d, and %d is booked against its provider",
		stored: "SELECT seq, CASE WHEN direction = 'in' THEN amount ELSE -amount END FROM movements",
		derived: `SELECT CASE WHEN v.movement_seq > 0 THEN v.movement_seq ELSE (
				SELECT m.seq FROM progress p JOIN movements m ON m.end_to_end_id = p.end_to_end_id AND m.direction = 'out'
				WHERE p.operation_seq = v.operation_seq) END,
			CASE WHEN from_account LIKE '@provider:%' THEN booked ELSE -booked END
			FROM events v WHERE case_seq = 0 AND (from_account LIKE '@provider:%' OR to_account LIKE '@provider:%')`},
	{invariant: 3, message: "operation number %s succeeded for %d, and %d is booked to its account",
		stored: "SELECT seq, amount" + wholeWhere + "status = 'SUCCEEDED' AND account <> '@suspense'",
		derived: `SELECT o.seq, booked FROM events v JOIN operations o ON o.seq = v.operation_seq
			WHERE v.type LIKE '%.succeeded' AND o.account <> '@suspense'
			AND o.account = CASE WHEN o.kind = 'deposit' THEN to_account ELSE from_account END`},
	{invariant: 3, atMost: true, message: "Pix %s was for %d, and our refunds of it sum to %d",
		stored: `SELECT end_to_end_id, amount FROM movements
			WHERE direction = 'in' AND end_to_end_id IN (SELECT original FROM operations WHERE kind = 'refund')`,
		derived: "SELECT original, amount" + wholeWhere + "kind = 'refund' AND status IN ('PENDING', 'SUCCEEDED')"},

	{invariant: 4, message: "operation number %s should have %d event for its status, and has %d",
		stored: "SELECT seq, 1" + wholeWhere + "status <> 'PENDING' AND kind <> ''",
		derived: `SELECT operation_seq, 1 FROM events v WHERE ` + statusEvent + ` AND (v.status <> 'EXPIRED' OR
			(SELECT p.status FROM progress p WHERE p.operation_seq = v.operation_seq) IN ('EXPIRED', 'PENDING'))`},
	{invariant: 4, message: "%s: %d were written, and %d are stored with an id of their own",
		stored:  "SELECT 'events', last_event FROM gateway",
		derived: "SELECT 'events', COUNT(*) FROM (SELECT id FROM events GROUP BY id) ids"},
	{invariant: 4, message: "%s: %d were accepted, and %d are stored",
		stored:  "SELECT 'operations', last_operation FROM gateway",
		derived: "SELECT 'operations', COUNT(*) FROM operations" + numbered("seq")},
	{invariant: 4, message: "%s: %d were accepted, and %d have their progress",
		stored:  "SELECT 'operations', last_operation FROM gateway",
		derived: "SELECT 'operations', COUNT(*) FROM progress" + numbered("operation_seq")},
}

func (c check) query() string {
	breach := "<>"
	if c.atMost {
		breach = "<"
	}
	return fmt.Sprintf(`WITH stored (subject, amount) AS (%s), derived (subject, amount) AS (%s)
		SELECT CAST(subject AS TEXT), CAST(SUM(x) AS BIGINT), CAST(SUM(y) AS BIGINT)
		FROM (SELECT subject, amount AS x, 0 AS y FROM stored UNION ALL SELECT subject, 0, amount FROM derived) sides
		WHERE subject IS NOT NULL GROUP BY subject HAVING SUM(x) %s SUM(y) ORDER BY subject LIMIT 20`, c.stored, c.derived, breach)
}

// Verify checks the invariants on one snapshot of the database, without holding up writers.
func (s *Store) Verify(ctx context.Context) (verdict Verdict, err error) {
	ctx = withoutDeadlines(ctx)
	err = s.snapshot(ctx, func(tx *sql.Tx) error {
		verdict, err = verify(ctx, tx)
		return err
	})
	return verdict, err
}

func verify(ctx context.Context, from querier) (Verdict, error) {
	verdict := Verdict{Violations: []Violation{}}
	found := false
	counts := read{targets: []any{&verdict.Operations, &verdict.Movements, &verdict.Events}, keep: func() { found = true }}
	if err := counts.collect(from.QueryContext(ctx, "SELECT last_operation, last_movement, last_event FROM gateway")); err != nil {
		return verdict, err
	} else if !found {
		return verdict, errNoGateway
	}
	for _, c := range checks {
		var subject string
		var stored, derived int64
		breaches := read{targets: []any{&subject, &stored, &derived}, keep: func() {
			verdict.Violations = append(verdict.Violations, Violation{c.invariant, fmt.Sprintf(c.message, subject, stored, derived)})
		}}
		if err := breaches.collect(from.QueryContext(ctx, c.query())); err != nil {
			return verdict, fmt.Errorf("checking invariant %d: %w", c.invariant, err)
		}
	}
	return verdict, nil
}
