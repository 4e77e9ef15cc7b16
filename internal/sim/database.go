package sim

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// database is the store's tables in memory. A row's place in its table is its Seq less one.
type database struct {
	gateway    core.Gateway
	providers  []core.Provider
	operations []core.Operation
	movements  []core.Movement
	cases      []core.Case
	events     []core.Event
	accounts   map[string]core.Account
	// steps is the last step's number for each operation.
	steps []int64
	bulks map[string]storedBulk

	byKey      map[uuid.UUID]int64
	byID       map[string]bool
	byMovement map[core.MovementID]int64
	byOriginal map[pix.EndToEndID][]int64
	// byMovementKey may list a movement that has since found its operation.
	byMovementKey map[uuid.UUID][]int64
	byCase        map[uuid.UUID]int64
	due           []dueRow
	openCases     []int64

	// tally is the checks' own count of this history, which a restore rewinds with it.
	tally tally
}

type dueRow struct {
	seq, provider int64
	lane          core.Lane
	at            core.Time
}

func newDatabase(now core.Time) *database {
	return &database{
		gateway: core.Gateway{Service: core.Service{CreatedAt: now, ServedAt: now}}, bulks: map[string]storedBulk{},
		accounts: map[string]core.Account{}, byKey: map[uuid.UUID]int64{}, byID: map[string]bool{},
		byMovement: map[core.MovementID]int64{}, byOriginal: map[pix.EndToEndID][]int64{},
		byMovementKey: map[uuid.UUID][]int64{}, byCase: map[uuid.UUID]int64{}, tally: newTally(now),
	}
}

func (d *database) clone() *database {
	return &database{
		gateway: d.gateway, providers: slices.Clone(d.providers), operations: slices.Clone(d.operations),
		movements: slices.Clone(d.movements), cases: slices.Clone(d.cases), events: slices.Clone(d.events),
		accounts: maps.Clone(d.accounts), steps: slices.Clone(d.steps), byKey: maps.Clone(d.byKey), byID: maps.Clone(d.byID),
		byMovement: maps.Clone(d.byMovement), byOriginal: cloneIndex(d.byOriginal), byMovementKey: cloneIndex(d.byMovementKey), bulks: maps.Clone(d.bulks),
		byCase: maps.Clone(d.byCase), due: slices.Clone(d.due), openCases: slices.Clone(d.openCases), tally: d.tally.clone(),
	}
}

// cloneIndex shares each list, but not its room to grow.
func cloneIndex[K comparable](index map[K][]int64) map[K][]int64 {
	cloned := make(map[K][]int64, len(index))
	for key, list := range index {
		cloned[key] = slices.Clip(list)
	}
	return cloned
}

// row gives the row with a Seq, or nil.
func row[R any](table []R, seq int64) *R {
	if seq < 1 || seq > int64(len(table)) {
		return nil
	}
	return &table[seq-1]
}

func (d *database) operation(key uuid.UUID) *core.Operation { return row(d.operations, d.byKey[key]) }

func (d *database) movement(id core.MovementID) *core.Movement {
	return row(d.movements, d.byMovement[id])
}

// transaction is an engine.Writer for one batch, and that batch's store.Tx.
type transaction struct {
	*world
	// fails loses the commit, and lies reports a failure after making it.
	fails, lies bool
}

var errDatabase = errors.New("injected database fault")

func (t transaction) Begin(ctx context.Context, needs core.Needs) (store.Tx, core.Head, core.Rows, error) {
	head := core.Head{Now: t.now, Timeline: t.timeline, Place: t.place, Seen: t.mark, Gateway: t.db.gateway, Providers: slices.Clone(t.db.providers)}
	shuffle(t.world, head.Providers)
	rows, err := t.Load(ctx, needs)
	return t, head, rows, err
}

func (t transaction) Load(_ context.Context, needs core.Needs) (core.Rows, error) {
	if t.fails && t.chance(0.2) {
		return core.Rows{}, errDatabase
	}
	d := t.db
	var operations, movements, cases []int64
	for _, key := range needs.Operations {
		operations = append(operations, d.byKey[key])
	}
	for _, due := range needs.Due {
		operations = d.appendDue(operations, due, t.now, t.era > 0)
	}
	for _, need := range needs.Misdated {
		for _, r := range d.due {
			if r.provider == need.ProviderSeq && r.at > need.After {
				operations = append(operations, r.seq)
			}
		}
	}
	for _, id := range needs.Movements {
		movements = append(movements, d.byMovement[inward(id)], d.byMovement[outward(id)])
		movements = append(movements, d.byOriginal[id]...)
	}
	for _, key := range needs.Strays {
		for _, seq := range d.byMovementKey[key] {
			if m := row(d.movements, seq); m.OperationSeq == 0 && m.Key == key {
				movements = append(movements, seq)
			}
		}
	}
	for _, id := range needs.Cases {
		cases = append(cases, d.byCase[id])
	}
	for i := 0; needs.Suspects != 0 && i < len(d.movements); i++ {
		if m := &d.movements[i]; m.Unplaced() && (m.MovedAt >= needs.Suspects || m.Parked && m.Seq > d.gateway.MovementsKept) {
			movements = append(movements, m.Seq)
		}
	}
	rows := core.Rows{
		Operations: copies(t.world, d.operations, operations),
		Movements:  copies(t.world, d.movements, movements),
		Cases:      copies(t.world, d.cases, cases),
	}
	for _, id := range needs.Accounts {
		if account, ok := d.accounts[id]; ok {
			rows.Accounts = append(rows.Accounts, &account)
		}
	}
	for i := 0; needs.Suspects != 0 && i < len(wallets); i++ {
		if account := d.accounts[wallets[i]]; account.SunkEpoch > 0 {
			rows.Accounts = append(rows.Accounts, &account)
		}
	}
	shuffle(t.world, rows.Accounts)
	return rows, nil
}

// appendDue adds the operations longest due in each lane.
func (d *database) appendDue(seqs []int64, need core.Due, now core.Time, rewound bool) []int64 {
	provider := 1 + int64(slices.IndexFunc(d.providers, func(p core.Provider) bool { return p.Account == need.Account }))
	due := make([]dueRow, 0, 64)
	for _, r := range d.due {
		switch {
		case r.at > now || r.provider != provider:
		case r.at >= need.Since[r.lane]:
			due = append(due, r)
		case !rewound:
			fail("memory: operation %d is due, and a search starts after it", r.seq)
		}
	}
	if len(due) > need.Limit {
		slices.SortFunc(due, func(x, y dueRow) int { return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(x.seq, y.seq)) })
	}
	var taken [core.Lanes]int
	for _, r := range due {
		if taken[r.lane]++; r.lane != core.LaneNone && taken[r.lane] <= need.Limit {
			seqs = append(seqs, r.seq)
		}
	}
	return seqs
}

// copies gives the rows that exist, in random order.
func copies[R any](w *world, table []R, seqs []int64) []*R {
	seqs = slices.DeleteFunc(seqs, func(seq int64) bool { return seq == 0 })
	shuffle(w, seqs)
	rows := make([]*R, len(seqs))
	for i, seq := range seqs {
		rows[i] = new(table[seq-1])
	}
	return rows
}

func shuffle[T any](w *world, list []T) {
	w.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

func (transaction) Rollback() {}

func (t transaction) Commit(_ context.Context, changes *core.Changes) error {
	if t.fails {
		t.reached[faultCommitFails]++
		return errDatabase
	}
	if t.unjudged {
		t.db.write(changes)
		return nil
	}
	t.commits++
	t.traceCommit(changes)
	commit := t.db.describe(changes)
	wasBlind := t.blind()
	t.db.write(changes)
	// A sign that a command brings comes too late for those before it in the batch.
	wasBlind = wasBlind && !commit.wasRecovering && (t.blind() || changes.Noticed == payment.RecoveryCursorLost)
	if t.marked && !t.lies {
		t.mark = changes.Gateway.Mark()
	}
	t.excuse(commit, wasBlind)
	t.db.check(commit)
	t.judgeCommit(commit)
	t.cover(commit)
	t.invitePayers(commit)
	if t.lies {
		t.reached[faultCommitLies]++
		return errDatabase
	}
	return nil
}
