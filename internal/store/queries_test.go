package store

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

func seqOf(op core.Operation) int64 { return op.Seq }

func TestMovementsLoadWithTheirReturnsAndStraysByKey(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		movement := func(seq int64, id pix.EndToEndID, direction payment.Direction, original pix.EndToEndID, operation int64) *core.Movement {
			return &core.Movement{Seq: seq, MovementID: core.MovementID{EndToEndID: id, Direction: direction}, Amount: 1,
				Original: original, Key: keyOf(7), OperationSeq: operation}
		}
		noError(t, tryCommit(s, core.Changes{Movements: inserted(movement(1, "Ea", payment.In, "", 1), movement(2, "Ea", payment.Out, "", 2),
			movement(3, "Da", payment.Out, "Ea", 3), movement(4, "EA", payment.In, "", 0))}))
		numbers := func(found []*core.Movement) []int64 {
			return slices.Sorted(slices.Values(mapped(found, func(m *core.Movement) int64 { return m.Seq })))
		}
		_, rows := loaded(t, s, core.Needs{Movements: []pix.EndToEndID{"Ea"}})
		same(t, "by id", numbers(rows.Movements), []int64{1, 2, 3})
		_, rows = loaded(t, s, core.Needs{Strays: []uuid.UUID{keyOf(7), keyOf(8)}})
		same(t, "strays", numbers(rows.Movements), []int64{4})
		found, err := s.Movements(t.Context(), "Ea")
		noError(t, err)
		same(t, "read", numbers(pointersTo(found)), []int64{1, 2, 3})
	})
}

func TestEachLaneGivesItsLongestDue(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		head, _ := loaded(t, s, core.Needs{})
		if off := time.Since(head.Now.UTC()); off.Abs() > time.Minute {
			t.Fatalf("the head's clock is off by %v", off)
		}
		c := core.Changes{Providers: inserted(&core.Provider{Seq: 1, Account: "ours"}, &core.Provider{Seq: 2, Account: "theirs"})}
		add := func(provider int64, lane core.Lane, due core.Time) int64 {
			op := newOperation(int64(len(c.Operations.Inserted) + 1))
			op.ProviderSeq, op.Lane, op.DueAt = provider, lane, due
			c.Operations.Inserted = append(c.Operations.Inserted, op)
			return op.Seq
		}
		var longest, all []int64
		for lane := core.LaneSend; lane <= core.LaneWatch; lane++ {
			add(2, lane, 1)
			add(1, lane, 0)
			add(1, lane, head.Now.Add(time.Hour))
			all = append(all, add(1, lane, head.Now), add(1, lane, 6), add(1, lane, 5))
			longest = append(longest, all[len(all)-2:]...)
		}
		noError(t, tryCommit(s, c))
		later := core.Due{Account: "ours", Limit: 9}
		later.Since[core.LaneSend], later.Since[core.LaneWatch] = head.Now+1, 6
		for due, want := range map[core.Due][]int64{{Account: "ours", Limit: 2}: longest, {Account: "ours", Limit: 9}: all, {Account: "new", Limit: 9}: nil,
			later: all[3:11]} {
			_, rows := loaded(t, s, core.Needs{Due: []core.Due{due}})
			same(t, fmt.Sprint(due), slices.Sorted(slices.Values(mapped(rows.Operations, func(op *core.Operation) int64 { return op.Seq }))), want)
		}
	})
}

// newOperation gives operation number n of a varied history, in which some values are rare.
func newOperation(n int64) *core.Operation {
	op := &core.Operation{Seq: n, Identity: core.Identity{ExternalID: fmt.Sprint("op-", n), Key: keyOf(n)}, CreatedAt: core.Time(1000 + n/3)}
	op.Kind, op.Status, op.Provider = payment.Withdrawal, payment.Succeeded, "main"
	op.Account, op.PixKey.Value = fmt.Sprint("wallet", n%1500), fmt.Sprint("key", n%1700)
	if n%50 == 0 {
		op.Kind, op.To, op.Provider = payment.Transfer, fmt.Sprint("wallet", n%300), "other"
	}
	if n%70 == 0 {
		op.Status, op.Acknowledged, op.TaxID = payment.Pending, n%140 == 0, "key7"
	}
	if n%4096 < 2 {
		op.Status, op.Batch = payment.Failed, "march"
	}
	return op
}

func matches(f payment.Filter, op *core.Operation) bool {
	return cmp.Or(f.Kind, op.Kind) == op.Kind && cmp.Or(f.Status, op.Status) == op.Status && cmp.Or(f.Stage, op.Stage()) == op.Stage() &&
		cmp.Or(f.Provider, op.Provider) == op.Provider && cmp.Or(f.Batch, op.Batch) == op.Batch &&
		slices.Contains([]string{"", op.Account, op.To}, f.Wallet) && slices.Contains([]string{"", op.PixKey.Value, string(op.TaxID)}, f.Party) &&
		op.CreatedAt >= core.TimeOf(f.From) && (f.To.IsZero() || op.CreatedAt < core.TimeOf(f.To))
}

var filters = []payment.Filter{
	{Kind: payment.Transfer}, {Kind: payment.Refund}, {Status: payment.Pending}, {Status: payment.Failed}, {Stage: payment.StageProcessing},
	{Stage: payment.StageQueued}, {Stage: payment.StageSending}, {Stage: payment.StageUnknown}, {Stage: payment.StageReview},
	{Stage: payment.StageQueued, Status: payment.Failed}, {Provider: "other"}, {Batch: "march"}, {Wallet: "wallet100"}, {Wallet: "nobody"}, {Party: "key7"},
	{Wallet: "wallet100", Party: "key7"}, {Wallet: "wallet100", Kind: payment.Transfer, Status: payment.Succeeded, Provider: "other"},
	{From: time.UnixMicro(3700)}, {To: time.UnixMicro(1100)}, {From: time.UnixMicro(2300), To: time.UnixMicro(2400), Status: payment.Succeeded},
	{From: time.UnixMicro(2400), To: time.UnixMicro(2300)},
}

func TestListsFollowEachFilterAcrossPages(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		var all []*core.Operation
		for n := range int64(2*run + 200) {
			all = append(all, newOperation(n+1))
		}
		noError(t, tryCommit(s, core.Changes{Operations: inserted(all...)}))
		for _, f := range append(filters, payment.Filter{}) {
			var want []int64
			for _, op := range slices.Backward(all) {
				if matches(f, op) {
					want = append(want, op.Seq)
				}
			}
			for _, limit := range []int{1 + len(want)/9, 1000} {
				var got []int64
				for before := int64(0); ; {
					page, next, err := s.Operations(t.Context(), f, before, limit)
					noError(t, err)
					same(t, "the page is within its limit", len(page) <= limit, true)
					if got, before = append(got, mapped(page, seqOf)...), next; next == 0 {
						break
					}
				}
				same(t, fmt.Sprintf("%+v by %d", f, limit), got, want)
			}
		}
	})
}

func TestAPageStopsAmongCandidatesThatNeverMatch(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		var all []*core.Operation
		for n := range int64(maxScanned + 2*run) {
			op := newOperation(n + 1)
			op.Status, op.Account, op.PixKey.Value, op.Batch = payment.Pending, payment.Business, "key", "march"
			all = append(all, op)
		}
		noError(t, tryCommit(s, core.Changes{Operations: inserted(all...)}))
		for _, f := range []payment.Filter{{}, {Status: payment.Pending}, {Stage: payment.StageReview}, {Wallet: payment.Business}, {Party: "key"}, {Batch: "march"}} {
			f.Kind = payment.Refund
			page, next, err := s.Operations(t.Context(), f, 0, 50)
			noError(t, err)
			same(t, fmt.Sprintf("%+v gives an empty page that goes on", f), len(page) == 0 && next > 0, true)
		}
	})
}

// addHistory stores operations from one number to another, each with a movement, a case, a step,
// an event and an entry of n centavos from the business to ana.
func addHistory(t testing.TB, s *Store, first, last int64) {
	t.Helper()
	var c core.Changes
	for n := first; n <= last; n++ {
		op, total := newOperation(n), pix.Amount(n*(n+1)/2)
		if op.ProviderSeq = 1; op.Status == payment.Pending {
			op.Lane, op.DueAt = core.LaneLookup, core.Time(n)
		}
		c.Operations.Inserted = append(c.Operations.Inserted, op)
		c.Accounts.Inserted = append(c.Accounts.Inserted, &core.Account{ID: fmt.Sprint("wallet", n)})
		c.Movements.Inserted = append(c.Movements.Inserted, &core.Movement{Seq: n, Amount: 1, Key: op.Key, OperationSeq: n % 2 * n,
			Original: pix.EndToEndID(fmt.Sprint("E", n-1)), MovementID: core.MovementID{EndToEndID: pix.EndToEndID(fmt.Sprint("E", n)), Direction: payment.In}})
		c.Cases.Inserted = append(c.Cases.Inserted, &core.Case{Seq: n, ID: op.Key, OperationSeq: n, MovementSeq: n, ResolvedAt: core.Time(n % 2)})
		c.Steps = append(c.Steps, core.Step{OperationSeq: n, Number: 1})
		c.Events = append(c.Events, core.Event{Seq: n, ID: op.Key, At: core.Time(n), OperationSeq: n, MovementSeq: n, CaseSeq: n, Entry: core.Entry{Amount: pix.Amount(n),
			From: core.Side{Account: payment.Business, Balance: -total, Previous: n - 1}, To: core.Side{Account: "ana", Balance: total, Previous: n - 1}}})
	}
	noError(t, tryCommit(s, c))
}

func TestAStatementFollowsItsAccount(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		addHistory(t, s, 1, 3)
		lines, next, err := s.Statement(t.Context(), "ana", 3, 2)
		noError(t, err)
		same(t, "next", next, 1)
		same(t, "newest first", mapped(lines, func(e payment.Entry) string { return e.ExternalID }), []string{"op-3", "op-2"})
		lines, next, err = s.Statement(t.Context(), payment.Business, next, 2)
		noError(t, err)
		same(t, "next", next, 0)
		same(t, "the other side", lines, []payment.Entry{{Account: payment.Business, Amount: -1, Balance: -1, Counterparty: "ana",
			ExternalID: "op-1", EndToEndID: "E1", CreatedAt: core.Time(1).UTC()}})
		lines, _, err = s.Statement(t.Context(), "bia", 3, 2)
		noError(t, err)
		same(t, "lines from another account's cursor", len(lines), 0)
	})
}

func TestTheFeedAndCasesJoinWhatTheyReferTo(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		addHistory(t, s, 1, 7)
		stored, err := s.Events(t.Context(), 3, 2)
		noError(t, err)
		public, err := s.Publish(t.Context(), stored)
		noError(t, err)
		same(t, "events", mapped(public, func(e payment.Event) string {
			return fmt.Sprint(e.Operation.ExternalID, " ", e.Movement.EndToEndID, " ", e.Case.ID)
		}), []string{"op-3 E3 " + keyOf(3).String(), "op-4 E4 " + keyOf(4).String()})

		describe := func(c payment.Case) string { return fmt.Sprint(c.Operation.ExternalID, " ", c.Movement.EndToEndID) }
		open, last, err := s.OpenCases(t.Context(), 2, 5)
		noError(t, err)
		same(t, "open", fmt.Sprint(mapped(open, describe), last), "[op-4 E4 op-6 E6] 6")
		resolved, last, err := s.ResolvedCases(t.Context(), math.MaxInt64, 2)
		noError(t, err)
		same(t, "resolved", fmt.Sprint(mapped(resolved, describe), last), "[op-7 E7 op-5 E5] 5")
		one, err := s.Case(t.Context(), keyOf(2))
		noError(t, err)
		same(t, "one", describe(*one), "op-2 E2")
		one, err = s.Case(t.Context(), keyOf(8))
		noError(t, err)
		same(t, "none", one, nil)
	})
}
