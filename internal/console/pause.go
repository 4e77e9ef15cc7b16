package console

import (
	"strconv"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Backlog is what resuming would let out. The gateway's own converts to it, so the console and the
// resume command show the same.
type Backlog struct {
	Paused, Recovering bool
	Epoch              int64
	RewoundTo          time.Time
	Count              int
	Total              pix.Amount
	Sample             []payment.Operation
}

func (c *console) pause(v *visit) error {
	if err := c.Engine.Do(v.Context(), core.Pause{}); err != nil {
		return err
	}
	if err := c.audit(v, "gateway.pause", "", ""); err != nil {
		return err
	}
	return v.goTo(Root + "/")
}

// resumePage shows what resuming would send. Its form carries the epoch that was read before the
// list, so that it cannot end a later recovery unseen.
func (c *console) resumePage(v *visit) error {
	backlog, err := c.Backlog(v.Context())
	if err != nil {
		return err
	} else if !backlog.Paused && !backlog.Recovering {
		return v.goTo(Root + "/")
	}
	return c.render(v, page{name: "resume", section: "overview", title: v.say("resume.title"), data: backlog})
}

func (c *console) resume(v *visit) error {
	epoch, err := strconv.ParseInt(v.field("epoch"), 10, 64)
	if err != nil {
		return errUnreadable
	}
	if err := c.Engine.Do(v.Context(), core.Resume{Epoch: epoch}); err != nil {
		return err
	}
	if err := c.audit(v, "gateway.resume", "", ""); err != nil {
		return err
	}
	return v.done(Root+"/", "done.resumed")
}
