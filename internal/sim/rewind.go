package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// This file is what a careless operator does to the database. runbook.go is what people do about it, and
// signs.go checks that the gateway notices.

// snapshot is a copy of the database, and what it already lacked.
type snapshot struct {
	*database
	at, lostFrom core.Time
}

// machine is where the database lives.
type machine struct {
	place    string
	timeline int64
	// mark is the file beside the database, in seeds that have one.
	mark core.Mark
}

// planRewind takes a snapshot, and puts it back later.
func (w *world) planRewind() {
	if w.restores == 0 {
		return
	}
	w.after(w.span()/2, func() {
		if w.healed || w.blind() {
			return
		}
		w.restores--
		taken := &snapshot{w.db.clone(), w.now, w.lostFrom}
		w.snapshots++
		w.tracef("snapshot")
		if w.chance(0.3) {
			w.after(w.span()/20, func() { w.serveCopy(taken) })
		}
		w.after(pick(w, w.latency, w.span()/20, w.span()/4), func() {
			w.rewind(taken)
			if w.chance(w.careless / 2) {
				w.after(pick(w, 10*time.Second, 3*time.Minute), func() { w.reach(operatorRestoresTwice, w.rewind(taken)) })
			}
			w.snapshots--
			w.planRewind()
		})
	})
}

// rewind puts a snapshot back in one of several ways, and reports whether it did.
func (w *world) rewind(taken *snapshot) bool {
	if w.healed || w.blind() || w.databaseLost {
		return false
	}
	ways := []func(){w.restoreByTheBook, w.failOver}
	if w.chance(w.careless) {
		ways = []func(){w.serveBackup, w.loadElsewhere, w.swapUnderNodes, w.putBackWhileStopped, w.putBackAfterLongStop}
	}
	w.replaceDatabase(taken.clone())
	w.lostFrom, w.rewoundAt = min(taken.at, nonzero(taken.lostFrom), nonzero(w.lostFrom)), w.now
	w.nodesRestarted = false
	if len(w.sites) > 1 && w.chance(w.careless/2) {
		w.reached[operatorReorders]++
		slices.Reverse(w.rules.Providers)
		w.stopNodes(0)
	}
	pick(w, ways...)()
	w.planCatchUp()
	return true
}

func nonzero(t core.Time) core.Time {
	if t == 0 {
		return 1 << 62
	}
	return t
}

func (w *world) replaceDatabase(older *database) {
	w.db = older
	w.era++
	for _, r := range w.requests {
		if op := w.db.operation(r.Key); op == nil || !op.Status.Final() {
			r.lost, r.exposed, r.repeatedLate = true, true, false
		}
	}
}

func (w *world) stopNodes(atLeast time.Duration) {
	w.nodesRestarted = true
	for _, n := range w.nodes {
		n.kill()
		n.upAt = max(n.upAt, w.now.Add(atLeast))
	}
}

func (w *world) restoreByTheBook() {
	w.tracef("restore")
	w.reached[faultRestore]++
	w.stopNodes(0)
	w.moveMachine()
	w.offline(core.Recover{FromBackup: true})
}

// failOver keeps the nodes alive, with their queues and their calls in flight.
func (w *world) failOver() {
	w.tracef("failover")
	w.reached[faultFailover]++
	w.timeline++
}

func (w *world) serveBackup() {
	w.tracef("a backup is served as it is")
	w.stopNodes(0)
	w.moveMachine()
	w.db.gateway.Place = core.PlaceOfBackup
}

func (w *world) loadElsewhere() {
	w.tracef("a snapshot is served somewhere else")
	w.stopNodes(0)
	w.moveMachine()
	w.mayDeclareLate()
}

func (w *world) moveMachine() { w.place, w.mark = fmt.Sprint("disk ", w.Uint32()), core.Mark{} }

func (w *world) swapUnderNodes() {
	w.tracef("a snapshot is put back under running nodes")
	w.mayDeclareLate()
}

func (w *world) putBackWhileStopped() {
	w.tracef("a snapshot is put back while the nodes are stopped")
	w.stopNodes(0)
	w.mayDeclareLate()
}

// putBackAfterLongStop takes the mark back too, as a snapshot of a whole machine does.
func (w *world) putBackAfterLongStop() {
	w.tracef("an old snapshot of the whole machine is put back")
	w.stopNodes(w.rules.MaxDowntime + time.Second)
	w.mark = core.Mark{}
	if w.chance(0.5) {
		w.at(w.now.Add(w.rules.MaxDowntime), func() { w.offline(core.Pause{}) }) // a command must not hide the downtime
	}
	w.mayDeclareLate()
}

// mayDeclareLate has the operator think of running recover, after the nodes have started, or never.
func (w *world) mayDeclareLate() {
	if w.chance(0.3) {
		return
	}
	era := w.era
	w.after(pick(w, 5*time.Second, time.Minute, 5*time.Minute), func() {
		if w.era != era || w.lostFrom == 0 {
			return
		}
		w.reached[operatorDeclaresLate]++
		declared := core.Recover{}
		if !w.nodesRestarted || w.chance(0.3) {
			declared.AsOf = w.lostFrom // with no start to go by, only the operator knows the date
		}
		if w.offline(declared); w.blind() {
			fail("recover dates the rewind at %s, and the snapshot is from %s", w.db.gateway.RewoundTo.Sub(start), w.lostFrom.Sub(start))
		}
	})
}

// loseDatabase starts anew with the same config, once whatever was on its way has landed.
func (w *world) loseDatabase() {
	if w.healed {
		return
	}
	w.tracef("the database is lost")
	w.reached[operatorLosesDatabase]++
	w.stopNodes(time.Minute)
	w.moveMachine()
	w.databaseLost, w.balancesExcused = true, true
	w.replaceDatabase(newDatabase(w.now))
	w.offline(core.Bind{})
	w.planCatchUp()
}

// alarmFalsely gives a sign although nothing is lost.
func (w *world) alarmFalsely() {
	if w.healed || w.lostFrom != 0 {
		return
	}
	switch w.IntN(3) {
	case 0:
		w.tracef("a long stop")
		w.stopNodes(w.rules.MaxDowntime + time.Second)
	case 1:
		w.tracef("a planned move")
		w.stopNodes(0)
		w.moveMachine()
	default:
		w.tracef("a planned switchover")
		w.timeline++
	}
}

// serveCopy runs a node on a copy of the database, beside the original. It must neither pay nor charge.
func (w *world) serveCopy(taken *snapshot) {
	copied := taken.clone()
	if !w.guarded || w.chance(0.5) {
		copied.gateway.Place = core.PlaceOfBackup
	}
	w.reached[operatorServesCopy]++
	// It gets a world of its own, in which no commit is judged and no payer is invited.
	staging := *w
	staging.db, staging.Trace, staging.unjudged = copied, nil, true
	staging.machine = machine{place: "staging", timeline: copied.gateway.Timeline}
	commands := []core.Command{core.Bind{}, must(w.secret.Deposit(payment.DepositRequest{ExternalID: "on-staging", Amount: 100}))}
	for range 3 {
		claims := make([]core.Claim, len(w.sites))
		for i, s := range w.sites {
			claims[i] = core.Claim{Provider: s.Name, Limit: 64}
			commands = append(commands, &claims[i])
		}
		staging.run(&staging.rules, staging.newMemory(), transaction{world: &staging}, commands)
		commands = nil
		for i := range claims {
			for k := range claims[i].Calls {
				call := &claims[i].Calls[k]
				if call.Send {
					fail("a copy beside the original sends %s %s", call.Order.Kind, call.Order.Key)
				}
				commands = append(commands, call.Result(w.answer(call.Questions())...))
			}
		}
	}
}
