package store

import (
	"context"
	"strconv"
	"strings"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// widestProbe is the most runs that one query probes.
const widestProbe = 64

// search is a filter as SQL. One index gives candidates, and the conditions choose among them, so
// that a page always knows how many rows it has passed over.
type search struct {
	// lead is a query for the candidates' numbers, and value holds its $4, if it has one.
	lead  string
	value []any
	// probes, if set, replace lead: they are alternatives that each have an index by run.
	probes []string
	runs   int64

	conditions []string
	args       []any
}

// mayBeAt spares loading most rows that are not at a stage. Operation.Stage has the last word.
var mayBeAt = map[payment.Stage]string{
	payment.StageReview:     "review <> ''",
	payment.StageApproval:   "awaits <> ''",
	payment.StageSending:    "sending",
	payment.StageProcessing: "acknowledged",
	payment.StageUnknown:    "NOT acknowledged AND (in_doubt > 0 OR refused OR unasked)",
	payment.StageQueued:     "NOT acknowledged AND in_doubt = 0",
}

func newSearch(f payment.Filter) *search {
	if f.Stage != "" && f.Status == "" {
		f.Status = payment.Pending
	}
	q := &search{runs: 1}
	// Each "<>" repeats a partial index's condition, which lets the database use it.
	switch {
	case f.Party != "":
		q.probes, q.value = []string{"pix_key <> '' AND pix_key = $4", "tax_id <> '' AND tax_id = $4"}, []any{f.Party}
	case f.Wallet != "":
		q.probes, q.value = []string{"account <> '' AND account = $4", "to_wallet <> '' AND to_wallet = $4"}, []any{f.Wallet}
	case f.Batch != "":
		q.lead, q.value = "SELECT seq FROM operations WHERE batch <> '' AND batch = $4", []any{f.Batch}
	case f.Stage == payment.StageApproval:
		q.lead = "SELECT operation_seq AS seq FROM progress WHERE awaits <> ''"
	case f.Status != "" && f.Status != payment.Succeeded:
		q.lead, q.value = "SELECT operation_seq AS seq FROM progress WHERE status <> 'SUCCEEDED' AND status = $4", []any{string(f.Status)}
	default:
		q.lead = "SELECT seq FROM operations"
	}

	if condition, ok := mayBeAt[f.Stage]; ok {
		q.conditions = append(q.conditions, condition)
	}
	q.require(string(f.Kind), "kind")
	q.require(string(f.Status), "status")
	q.require(f.Provider, "provider")
	// The concatenations keep the database from leaving the candidates for another index.
	q.require(f.Batch, "batch || ''")
	q.require(f.Wallet, "account || '', to_wallet || ''")
	return q
}

// require asks for a value, if there is one, in any of some columns.
func (q *search) require(value, columns string) {
	if value != "" {
		q.args = append(q.args, value)
		q.conditions = append(q.conditions, "$"+strconv.Itoa(2+len(q.args))+" IN ("+columns+")")
	}
}

// candidates gives up to limit numbers, downwards from before one, and how far down it has looked.
func (q *search) candidates(ctx context.Context, s *Store, first, before int64, limit int) (found []int64, low int64, err error) {
	lead, low, more := q.lead, first, q.value
	if q.probes != nil {
		low, q.runs = max(first, before-q.runs*run), min(2*q.runs, widestProbe)
		var runs []int64
		for n := low / run; n <= before/run; n++ {
			runs = append(runs, n)
		}
		// The sum keeps the database from walking the whole range in order instead.
		in := "SELECT seq + 0 AS seq FROM operations WHERE " + s.dialect.among(runOf, 5, int64(0)) + " AND "
		lead, more = in+strings.Join(q.probes, " UNION "+in), []any{q.value[0], s.dialect.list(runs)}
	}
	var seq int64
	r := read{targets: []any{&seq}, keep: func() { found = append(found, seq) }}
	err = r.collect(s.reads.QueryContext(ctx, "SELECT seq FROM ("+lead+") lead WHERE seq >= $1 AND seq < $2 ORDER BY seq DESC LIMIT $3",
		append([]any{low, before, limit}, more...)...))
	if len(found) == limit {
		low, q.runs = seq, 1 // matches are dense here, and a probe reads all in its runs
	}
	return found, low, err
}

// matches gives the newest candidates that meet every condition.
func (q *search) matches(ctx context.Context, s *Store, candidates []int64, limit int) ([]core.Operation, error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	conditions := strings.Join(append([]string{s.dialect.among("seq", 1, int64(0))}, q.conditions...), " AND ")
	return s.operations.where(ctx, s.reads, "WHERE "+conditions+" ORDER BY seq DESC LIMIT $2", append([]any{s.dialect.list(candidates), limit}, q.args...)...)
}
