package console

import (
	"cmp"
	"net/url"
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
	// Suspended has those of Own that wait for a wallet.
	Suspended []*suspended
	// Typed is a form that was refused, to be shown again.
	Typed url.Values
}

func (c *console) movement(v *visit) error { return c.showMovement(v, false, nil) }

func (c *console) revealMovement(v *visit) error { return c.showMovement(v, true, nil) }

func (c *console) showMovement(v *visit, reveal bool, refused error) error {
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
	shown := movementView{Path: Root + "/pix/" + string(id), Revealed: reveal, Typed: v.PostForm}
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
		if found, err := c.suspended(v.Context(), m.MovementID); err != nil {
			return err
		} else if found.HasMoney() {
			shown.Suspended = append(shown.Suspended, found)
		}
	}
	shown.Operations = related.Operations
	return c.render(v, page{name: "movement", section: "operations", title: "Pix", refused: refused, address: shown.Path, data: shown})
}
