package console

import (
	"cmp"
	"context"
	"net/url"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

const (
	// storyEnds is how many steps are read from each end of a long timeline.
	storyEnds = 300
	maxEvents = 200
)

type operationView struct {
	payment.Operation
	Path, Answer string
	Story        []line
	Events       []payment.Event
	Entries      []core.Entry
	Cases        []payment.Case
	// Movements are the Pix that settled the operation, and its returns.
	Movements []core.Movement
	QR        *qr
	Revealed  bool
	// Typed is a form that was refused, to be shown again.
	Typed url.Values
}

// operationPath names an operation by its provider key, which says nothing of the caller's id.
func (c *console) operationPath(externalID string) string {
	id, _ := c.store.Secret().Identify(externalID) // a stored id is valid
	return Root + "/operations/" + id.Key.String()
}

func (c *console) operationAt(v *visit) (*core.Operation, error) {
	key, err := uuid.Parse(v.PathValue("key"))
	if err != nil {
		return nil, errNotFound
	}
	op, err := c.store.Operation(v.Context(), key)
	if op == nil {
		return nil, cmp.Or[error](err, errNotFound)
	}
	return op, nil
}

func (c *console) operation(v *visit) error { return c.showOperation(v, false, nil) }

// revealOperation shows the page once with nothing masked, and only after the audit log has it.
func (c *console) revealOperation(v *visit) error { return c.showOperation(v, true, nil) }

func (c *console) showOperation(v *visit, reveal bool, refused error) error {
	ctx := v.Context()
	op, err := c.operationAt(v)
	if err != nil {
		return err
	}
	if reveal {
		if err := c.audit(v, "operation.reveal", op.Key.String(), ""); err != nil {
			return err
		}
	}
	shown := operationView{Operation: op.Public(), Path: c.operationPath(op.ExternalID), Revealed: reveal}
	// A reason that was typed for one wait is not offered for another.
	if refused != nil && v.field("shown") == string(op.Awaits) {
		shown.Typed = v.PostForm
	}
	if err := c.loadRelated(ctx, op, &shown); err != nil {
		return err
	}
	opening, ending, err := c.steps(ctx, op)
	if err != nil {
		return err
	}
	shown.Answer, shown.Story = v.answer(op, &shown), v.tell(op, opening, ending, shown.Events)
	if awaitsPayer(shown.Operation) {
		if shown.QR, err = drawQR(op.BRCode); err != nil {
			return err
		}
	}
	title := v.say("operation.reserved")
	if op.Kind != "" {
		title = v.term("kind", op.Kind) + " · " + op.Amount.String()
	}
	return c.render(v, page{name: "operation", section: "operations", title: title, refused: refused, address: shown.Path, data: shown})
}

func (c *console) loadRelated(ctx context.Context, op *core.Operation, shown *operationView) error {
	events, err := c.store.Trail(ctx, op.LastEvent, maxEvents)
	if err != nil {
		return err
	}
	for _, event := range events {
		if event.Entry.Amount > 0 {
			shown.Entries = append(shown.Entries, event.Entry)
		}
	}
	if shown.Events, err = c.store.Publish(ctx, events); err != nil {
		return err
	}
	if op.EndToEndID != "" {
		if shown.Movements, err = c.store.Movements(ctx, op.EndToEndID); err != nil {
			return err
		}
	}
	shown.Cases, err = c.store.CasesOfOperation(ctx, op.Seq, pageSize)
	return err
}

// steps reads a timeline, up to the state that op shows. Of a long one it reads the two ends.
func (c *console) steps(ctx context.Context, op *core.Operation) (opening, ending []core.Step, err error) {
	if op.Steps <= 2*storyEnds {
		opening, err = c.store.Timeline(ctx, op.Seq, 0, int(op.Steps))
		return opening, nil, err
	}
	if opening, err = c.store.Timeline(ctx, op.Seq, 0, storyEnds); err != nil {
		return nil, nil, err
	}
	ending, err = c.store.Timeline(ctx, op.Seq, op.Steps-storyEnds, storyEnds)
	return opening, ending, err
}

// ask brings the next lookup forward.
func (c *console) ask(v *visit) error {
	op, err := c.operationAt(v)
	if err != nil {
		return err
	}
	if _, err := c.Engine.Ask(v.Context(), op.ExternalID); err != nil {
		return err
	}
	if err := c.audit(v, "operation.ask", op.Key.String(), ""); err != nil {
		return err
	}
	return v.done(c.operationPath(op.ExternalID), "done.asked")
}
