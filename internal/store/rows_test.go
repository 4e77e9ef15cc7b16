package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/pix"
)

func opened(t testing.TB, database string) *Store {
	t.Helper()
	s, err := Open(t.Context(), database, Options{})
	noError(t, err)
	t.Cleanup(func() { noError(t, s.Close()) })
	return s
}

func onBoth(t *testing.T, test func(t *testing.T, s *Store)) {
	t.Helper()
	pgtest.Each(t, func(t *testing.T, database string) { test(t, opened(t, database)) })
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// tryCommit writes rows as they are, with the gateway's counters raised to cover them.
func tryCommit(s *Store, c core.Changes) error {
	tx, head, _, err := s.Begin(context.Background(), core.Needs{})
	if err != nil {
		return err
	}
	c.Gateway = cmp.Or(c.Gateway, head.Gateway)
	c.Gateway.Commits++
	for _, op := range c.Operations.Inserted {
		c.Gateway.LastOperation = max(c.Gateway.LastOperation, op.Seq)
	}
	return tx.Commit(context.Background(), &c)
}

func loaded(t testing.TB, s *Store, needs core.Needs) (core.Head, core.Rows) {
	t.Helper()
	tx, head, rows, err := s.Begin(t.Context(), needs)
	noError(t, err)
	defer tx.Rollback()
	again, err := tx.Load(t.Context(), needs)
	noError(t, err)
	same(t, "a later load", again, rows)
	return head, rows
}

func inserted[R any](rows ...*R) core.Written[R] { return core.Written[R]{Inserted: rows} }
func updated[R any](rows ...*R) core.Written[R]  { return core.Written[R]{Updated: rows} }

func keyOf(n int64) uuid.UUID { return uuid.NewSHA1(uuid.Nil, fmt.Append(nil, n)) }

// filled gives a row whose every field differs from every other, and from its value under another
// salt. It goes by the struct and not by the columns, so a field that has no column is found.
func filled[R any](salt int64) *R {
	row, n := new(R), salt*1000
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		switch n++; v.Kind() {
		case reflect.Struct:
			for i := range v.NumField() {
				// MayStillPay confirms a decision, and is not stored with it.
				if field := v.Type().Field(i); field.IsExported() && field.Name != "MayStillPay" {
					fill(v.Field(i))
				}
			}
		case reflect.Int64:
			v.SetInt(math.MaxInt64/4 + n)
		case reflect.String:
			v.SetString(fmt.Sprint(`São 'a' "b" {c,} \ NULL 💸`, n))
		case reflect.Bool:
			v.SetBool(salt == 1 || salt > 2 && n>>(salt-3)&1 == 1)
		case reflect.Array:
			key := keyOf(n)
			reflect.Copy(v, reflect.ValueOf(key[:]))
		default:
			panic("no column holds a " + v.Type().String())
		}
	}
	fill(reflect.ValueOf(row).Elem())
	return row
}

func holds[R any](t *testing.T, s *Store, of *table[R], want ...*R) {
	t.Helper()
	got, err := of.where(t.Context(), s.reads, "ORDER BY 1")
	noError(t, err)
	same(t, "rows in "+of.name, len(got), len(want))
	for i := range got {
		same(t, of.name, got[i], *want[i])
	}
}

func insertEverything(t *testing.T, s *Store, salts ...int64) (c core.Changes) {
	t.Helper()
	for _, salt := range salts {
		c.Providers.Inserted = append(c.Providers.Inserted, filled[core.Provider](salt))
		c.Operations.Inserted = append(c.Operations.Inserted, filled[core.Operation](salt))
		c.Movements.Inserted = append(c.Movements.Inserted, filled[core.Movement](salt))
		c.Accounts.Inserted = append(c.Accounts.Inserted, filled[core.Account](salt))
		c.Cases.Inserted = append(c.Cases.Inserted, filled[core.Case](salt))
		c.Steps, c.Events = append(c.Steps, *filled[core.Step](salt)), append(c.Events, *filled[core.Event](salt))
		c.Days = append(c.Days, *filled[core.Day](salt))
	}
	noError(t, tryCommit(s, c))
	return c
}

func holdsEverything(t *testing.T, s *Store, c core.Changes) {
	t.Helper()
	holds(t, s, providers, c.Providers.Inserted...)
	holds(t, s, s.operations, c.Operations.Inserted...)
	holds(t, s, movements, c.Movements.Inserted...)
	holds(t, s, accounts, c.Accounts.Inserted...)
	holds(t, s, cases, c.Cases.Inserted...)
	holds(t, s, steps, pointersTo(c.Steps)...)
	holds(t, s, events, pointersTo(c.Events)...)
	holds(t, s, days, pointersTo(c.Days)...)
}

func pointersTo[R any](rows []R) []*R { return mapped(rows, func(row R) *R { return &row }) }

func TestEveryFieldIsStoredAndLoaded(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		c := insertEverything(t, s, 1, 2, 3, 4, 5, 6, 7, 8)
		holdsEverything(t, s, c)
		for i, op := range c.Operations.Inserted {
			movement, account, opened := c.Movements.Inserted[i], c.Accounts.Inserted[i], c.Cases.Inserted[i]
			head, rows := loaded(t, s, core.Needs{Operations: []uuid.UUID{op.Key, keyOf(-1)}, Accounts: []string{account.ID, ""},
				Movements: []pix.EndToEndID{movement.EndToEndID}, Cases: []uuid.UUID{opened.ID}})
			same(t, "loaded rows", rows, core.Rows{Operations: []*core.Operation{op}, Accounts: []*core.Account{account},
				Movements: []*core.Movement{movement}, Cases: []*core.Case{opened}})
			same(t, "the head has the provider", slices.Contains(head.Providers, *c.Providers.Inserted[i]), true)
		}
	})
}

// Each pattern of blank columns is a statement of its own, and these are more than a connection keeps.
func TestAnyColumnsMayBeBlankInAnyRows(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		random := rand.New(rand.NewPCG(1, 2))
		draw := func(seq int64, alwaysBlank uint64) *core.Operation {
			op, blank := filled[core.Operation](1), alwaysBlank|random.Uint64()&random.Uint64()
			for i, f := range progressState(operationTerms(nil, op), op) {
				if blank>>i&1 == 1 {
					reflect.ValueOf(f.value).Elem().SetZero()
				}
			}
			op.Seq, op.Key, op.ExternalID = seq, keyOf(seq), fmt.Sprint(seq)
			return op
		}
		var stored []*core.Operation
		for range maxPrepared / 3 {
			var c core.Changes
			alwaysBlank, before := random.Uint64(), len(stored)
			for i := max(before-1-random.IntN(3), 0); i < before; i++ {
				stored[i] = draw(stored[i].Seq, alwaysBlank)
				c.Operations.Updated = append(c.Operations.Updated, stored[i])
			}
			for range 1 + random.IntN(40) {
				stored = append(stored, draw(int64(len(stored)+1), alwaysBlank))
			}
			c.Amended, c.Operations.Inserted = c.Operations.Updated, stored[before:]
			noError(t, tryCommit(s, c))
		}
		holds(t, s, s.operations, stored...)
	})
}

// changed gives a row with new values in some of its columns.
func changed[R any](row *R, parts ...columns[R]) *R {
	after, other := *row, filled[R](9)
	for _, part := range parts {
		from := part(nil, other)
		for i, f := range part(nil, &after) {
			reflect.ValueOf(f.value).Elem().Set(reflect.ValueOf(from[i].value).Elem())
		}
	}
	return &after
}

func TestAnUpdateChangesItsOwnRowAlone(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		c := insertEverything(t, s, 1, 2)
		head, _ := loaded(t, s, core.Needs{})
		c.Providers.Inserted[0] = changed(c.Providers.Inserted[0], providerState)
		c.Operations.Inserted[0] = changed(c.Operations.Inserted[0], operationTerms, progressState)
		c.Movements.Inserted[0] = changed(c.Movements.Inserted[0], movementPlace)
		c.Accounts.Inserted[0] = changed(c.Accounts.Inserted[0], accountState)
		c.Cases.Inserted[0] = changed(c.Cases.Inserted[0], caseState)
		c.Accounts.Inserted[0].Balance = math.MinInt64
		gateway := filled[core.Gateway](1)
		gateway.Secret, gateway.FeedKey = head.Gateway.Secret, head.Gateway.FeedKey
		more := core.Day{Number: c.Days[0].Number, ProviderSeq: c.Days[0].ProviderSeq, In: 1, Out: 2, InCount: 3, OutCount: 4}
		noError(t, tryCommit(s, core.Changes{Gateway: *gateway, Providers: updated(c.Providers.Inserted[0]),
			Operations: updated(c.Operations.Inserted[0]), Amended: c.Operations.Inserted[:1], Movements: updated(c.Movements.Inserted[0]),
			Accounts: updated(c.Accounts.Inserted[0]), Cases: updated(c.Cases.Inserted[0]), Days: []core.Day{more}}))

		day := &c.Days[0]
		day.In, day.Out, day.InCount, day.OutCount = day.In+1, day.Out+2, day.InCount+3, day.OutCount+4
		holdsEverything(t, s, c)
		gateway.Commits++
		head, _ = loaded(t, s, core.Needs{})
		same(t, "gateway", head.Gateway, *gateway)
	})
}

func TestARejectedWriteCommitsNothing(t *testing.T) {
	const private = "ana@example.com"
	onBoth(t, func(t *testing.T, s *Store) {
		op := &core.Operation{Seq: 1, Identity: core.Identity{ExternalID: private, Key: keyOf(1)}}
		movement := &core.Movement{Seq: 1, MovementID: core.MovementID{EndToEndID: private, Direction: "in"}, Amount: 1}
		noError(t, tryCommit(s, core.Changes{Operations: inserted(op), Movements: inserted(movement)}))
		for name, c := range map[string]core.Changes{
			"one key twice":    {Operations: inserted(&core.Operation{Seq: 2, Identity: core.Identity{ExternalID: "other", Key: op.Key}})},
			"one id twice":     {Operations: inserted(&core.Operation{Seq: 2, Identity: core.Identity{ExternalID: private, Key: keyOf(2)}})},
			"one Pix twice":    {Movements: inserted(&core.Movement{Seq: 2, MovementID: core.MovementID{EndToEndID: private, Direction: "in"}, Amount: 1, Provider: "renamed"})},
			"a negative entry": {Events: []core.Event{{Seq: 2, Entry: core.Entry{Amount: -1, From: core.Side{Account: private}}}}},
		} {
			c.Accounts, c.Events = inserted(&core.Account{ID: "ana"}), append(c.Events, core.Event{Seq: 1})
			if err := tryCommit(s, c); !errors.Is(err, ErrRejected) || strings.Contains(fmt.Sprintf("%v %#v", err, errors.Unwrap(err)), private) {
				t.Fatalf("%s: %v", name, err)
			}
			holds(t, s, accounts)
			holds(t, s, events)
			holds(t, s, s.byProgress, op)
			holds(t, s, movements, movement)
		}
		head, _ := loaded(t, s, core.Needs{})
		same(t, "commits", head.Gateway.Commits, 1)
	})
}

func TestBytesThatAreNotTextSinkNoWriteOrRead(t *testing.T) {
	const raw = "Jo\xe3o\x00!"
	onBoth(t, func(t *testing.T, s *Store) {
		noError(t, tryCommit(s, core.Changes{Steps: []core.Step{{OperationSeq: 1, Number: 1, Detail: raw}}}))
		found, err := s.Timeline(t.Context(), 1, 0, 1)
		noError(t, err)
		same(t, "detail", storable(found[0].Detail), "Jo\uFFFDo\uFFFD!")
		loaded(t, s, core.Needs{Accounts: []string{raw}, Movements: []pix.EndToEndID{raw}})
		_, err = s.Movements(t.Context(), raw)
		noError(t, err)
	})
}
