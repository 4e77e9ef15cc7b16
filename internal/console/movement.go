package console

import (
	"cmp"
	"slices"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

type movementView struct {
	// Own has two movements when we paid ourselves.
	Own, Returns []core.Movement
	Operations   []payment.Operation
	Cases        []payment.Case
	Path         string
	Revealed     bool
}

func (c *console) movement(v *visit) error { return c.showMovement(v, false) }

func (c *console) revealMovement(v *visit) error { return c.showMovement(v, true) }

func (c *console) showMovement(v *visit, reveal bool) error {
	id := pix.EndToEndID(v.PathValue("id"))
	movements, err := c.store.Movements(v.Context(), id)
	if len(movements) == 0 {
		return cmp.Or[error](err, errNotFound)
	}
	if reveal {
		if err := c.audit(v, "pix.reveal", string(id), ""); err != nil {
			return err
		}
	}
	shown := movementView{Path: Root + "/pix/" + string(id), Revealed: reveal}
	var related matches
	for _, m := range movements {
		if m.EndToEndID != id {
			shown.Returns = append(shown.Returns, m)
			continue
		}
		cases, err := c.store.CasesOfMovement(v.Context(), m.Seq, pageSize)
		if err == nil && m.OperationSeq != 0 {
			err = c.addOperation(v.Context(), m.Key, &related)
		}
		if err != nil {
			return err
		}
		shown.Own, shown.Cases = append(shown.Own, m), slices.Concat(shown.Cases, cases)
	}
	shown.Operations = related.Operations
	return c.render(v, page{name: "movement", section: "operations", title: "Pix", address: shown.Path, data: shown})
}
