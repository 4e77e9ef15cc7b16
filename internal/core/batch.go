// Package core holds every money rule. It takes loaded rows, commands, the time and a random seed,
// and returns results and changes. It has no I/O, clock or goroutine.
//
// Start with sending.go and receiving.go: they say what each piece of evidence does.
package core

import (
	"fmt"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Command is one thing to decide. Its results are fields of its own, valid once its batch commits.
type Command interface {
	// prefetch touches the rows that decide is likely to read, so that they load together.
	prefetch(b *Batch)
	// decide applies the command. It may run several times, and what it has changed is kept even if it refuses.
	decide(b *Batch) error
}

// The refusals of a command, or of a read, that names nothing stored.
var (
	ErrNoOperation = payment.Errorf(payment.NotFound, "no operation has this externalId")
	ErrNoCase      = payment.Errorf(payment.NotFound, "no case has this id")
)

// Only other packages use these as commands, which the linter cannot see.
var _ = []Command{Pause{}, Recover{}, Heartbeat{}, LostCursor{}, &Resume{}, &Outlook{}, &AskAbout{}}

// Batch decides commands in order, against one view of the database.
//
// A rule reads rows as if all were at hand. Reading one that is not loaded is noted, and Decide then
// asks for it and starts over, so no decision rests on a row that was merely not loaded.
type Batch struct {
	rules    Rules
	seed     uint64
	commands []Command
	errs     []error
	broken   []bool

	head    Head
	now     Time
	gateway Gateway
	touched bool
	// noticed is the first sign of a rewind that this batch has acted on.
	noticed payment.RecoveryCause

	providers  table[int64, Provider]
	operations table[uuid.UUID, Operation]
	accounts   table[string, Account]
	movements  table[MovementID, Movement]
	cases      table[uuid.UUID, Case]
	returns    index[pix.EndToEndID]
	strays     index[uuid.UUID]
	due        []Due
	misdated   []Misdated
	// suspectsSince is a Needs.Suspects that is yet to be asked for.
	suspectsSince Time
	suspectsAsked bool

	steps  []Step
	events []Event
}

// NewBatch plans a batch, and gives the rows to load first.
func NewBatch(rules Rules, seed uint64, commands []Command) (*Batch, Needs) {
	b := &Batch{rules: rules, seed: seed, commands: commands, errs: make([]error, len(commands)), broken: make([]bool, len(commands))}
	b.operations.slots, b.accounts.slots = make(map[uuid.UUID]*slot[Operation], len(commands)), make(map[string]*slot[Account], len(commands))
	b.steps, b.events = make([]Step, 0, len(commands)), make([]Event, 0, len(commands))
	return b, b.prefetch()
}

// Begin gives the batch what is read with the write lock.
func (b *Batch) Begin(head Head) {
	b.head, b.now = head, head.Now
	for i := range head.Providers {
		b.providers.load(head.Providers[i].Seq, &head.Providers[i])
	}
}

// Decide takes the rows last asked for. The batch is decided when it needs no more.
func (b *Batch) Decide(rows Rows) Needs {
	b.load(rows)
	b.rewind()
	if needs := b.prefetch(); !needs.Empty() {
		return needs
	}
	for {
		culprit, cause := b.pass()
		if needs := b.missing(); cause == nil || !needs.Empty() {
			return needs
		}
		// One bad command never sinks its neighbours: drop it, and decide the rest afresh.
		b.broken[culprit] = true
		b.errs[culprit] = &payment.Error{Code: payment.Internal, Message: "the request broke an invariant, and changed nothing", Cause: cause}
		b.rewind()
	}
}

// Errors gives each command's refusal, or nil.
func (b *Batch) Errors() []error { return b.errs }

func (b *Batch) prefetch() Needs {
	for _, command := range b.commands {
		command.prefetch(b)
	}
	return b.missing()
}

// pass decides every command once, and gives the first that panicked, if any. Reading a row that is
// not loaded yet may cause that too, so the pass goes on, to learn of all such rows at once.
func (b *Batch) pass() (culprit int, cause error) {
	b.watchClock()
	b.watchHistory()
	for i := range b.commands {
		if b.broken[i] {
			continue
		}
		if broke := b.try(i); broke != nil && cause == nil {
			culprit, cause = i, fmt.Errorf("%T: %v", b.commands[i], broke)
		}
	}
	b.tallyPayoutsInTransit()
	return culprit, cause
}

func (b *Batch) try(i int) (broke any) {
	defer func() { broke = recover() }()
	b.errs[i] = b.commands[i].decide(b)
	return nil
}

func (b *Batch) load(rows Rows) {
	for _, op := range rows.Operations {
		b.operations.load(op.Key, op)
	}
	for _, account := range rows.Accounts {
		b.accounts.load(account.ID, account)
	}
	for _, m := range rows.Movements {
		b.movements.load(m.MovementID, m)
	}
	for _, c := range rows.Cases {
		b.cases.load(c.ID, c)
	}
}

// rewind undoes every decision, leaving the rows as they were loaded.
func (b *Batch) rewind() {
	b.gateway, b.touched, b.noticed = b.head.Gateway, false, ""
	b.providers.rewind()
	b.operations.rewind()
	b.accounts.rewind()
	b.movements.rewind()
	b.cases.rewind()
	clear(b.returns.rows)
	clear(b.strays.rows)
	for m := range b.movements.all() {
		b.indexMovement(m)
	}
	b.steps, b.events = b.steps[:0], b.events[:0]
}

func (b *Batch) missing() Needs {
	suspects := b.suspectsSince
	b.suspectsSince = 0
	return Needs{
		Suspects:   suspects,
		Operations: drain(&b.operations.missing),
		Accounts:   drain(&b.accounts.missing),
		Movements:  drain(&b.returns.missing),
		Strays:     drain(&b.strays.missing),
		Cases:      drain(&b.cases.missing),
		Due:        drain(&b.due),
		Misdated:   drain(&b.misdated),
	}
}

func drain[T any](list *[]T) []T {
	taken := *list
	*list = nil
	return taken
}

// next takes the following number of a sequence.
func next(last *int64) int64 {
	*last++
	return *last
}
