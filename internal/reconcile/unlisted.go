package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

// secondLook is how far around its own time a movement is searched for before it is called missing.
const secondLook = time.Hour

// suspects are movements of ours that a complete listing lacked, and that no lookup could settle.
type suspects struct {
	numbers  bitset
	from, to core.Time
}

// findUnlisted checks the other way: each movement of ours in the period must be one that the
// provider showed. returnsFrom, if set, starts the period whose returned Pix were all listed.
//
// A listing alone accuses nothing. It may file a payment under another time than ours, and a row can
// slip between two pages; so the movement's key is looked up, or failing that, a wider period is listed.
func (r *run) findUnlisted(ctx context.Context, from, to, returnsFrom core.Time) error {
	to = min(to, core.TimeOf(r.report.StartedAt).Add(-r.lag()))
	left := suspects{numbers: bitset{}, from: to, to: from}
	err := r.walkUnshown(ctx, from, to, func(unshown []core.Movement) error { return r.question(ctx, unshown, returnsFrom, &left) })
	if err != nil || len(left.numbers) == 0 {
		return err
	}

	r.announce("listing again")
	wider := pass{from: left.from.Add(-secondLook), to: min(left.to.Add(secondLook), r.now().Add(skew)), take: r.noteShown}
	// A row that could not be read may be any of them, and has a case already.
	if through, err := r.scan(ctx, wider); err != nil || through < wider.to || r.unreadable {
		return err
	}
	return r.walkUnshown(ctx, from, to, func(unshown []core.Movement) error {
		var absences []core.Command
		for i := range unshown {
			if left.numbers.has(unshown[i].Seq) {
				absences = append(absences, core.Absence{MovementID: unshown[i].MovementID, Evidence: "Two complete listings lack it."})
			}
		}
		return r.doAll(ctx, absences)
	})
}

func (r *run) walkUnshown(ctx context.Context, from, to core.Time, visit func([]core.Movement) error) error {
	return r.store.WalkMovements(ctx, r.account.Seq, from, to, func(page []core.Movement) error {
		// One that was booked during the run may have reached the list after its page was read.
		return visit(slices.DeleteFunc(page, func(m core.Movement) bool { return r.shown.has(m.Seq) || m.Seq > r.gateway.LastMovement }))
	})
}

// question looks up the movements that settled an operation, and adds those still in doubt to left.
func (r *run) question(ctx context.Context, unshown []core.Movement, returnsFrom core.Time, left *suspects) error {
	var operations []core.Operation
	ordered := map[core.MovementID]core.Time{}
	for i := range unshown {
		if unshown[i].OperationSeq == 0 {
			continue
		}
		op, err := r.store.Operation(ctx, unshown[i].Key)
		if err != nil {
			return err
		}
		if op != nil && movementOf(op) == unshown[i].MovementID {
			operations, ordered[movementOf(op)] = append(operations, *op), op.CreatedAt
		}
	}
	judged := map[core.MovementID]bool{}
	if err := r.lookUp(ctx, operations, func(op *core.Operation) { judged[movementOf(op)] = true }); err != nil || r.failures > 0 {
		return err
	}

	for i := range unshown {
		m := &unshown[i]
		if judged[m.MovementID] {
			continue
		}
		if listable, err := r.listable(ctx, m, returnsFrom); err != nil {
			return err
		} else if !listable {
			continue
		}
		left.numbers.add(m.Seq)
		left.from, left.to = min(left.from, m.MovedAt), max(left.to, m.MovedAt)
		if created := ordered[m.MovementID]; created != 0 && m.Direction == payment.Out {
			left.from = min(left.from, created)
		}
	}
	return nil
}

// listable reports whether this run's lists must have a movement. They file a return under its original.
func (r *run) listable(ctx context.Context, m *core.Movement, returnsFrom core.Time) (bool, error) {
	if m.Original == "" || returnsFrom == 0 {
		return m.Original == "", nil
	}
	related, err := r.store.Movements(ctx, m.Original)
	return slices.ContainsFunc(related, func(original core.Movement) bool {
		return original.EndToEndID == m.Original && original.Direction != m.Direction && original.MovedAt > returnsFrom.Add(secondLook)
	}), err
}
