package console

import (
	"strconv"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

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
	backlog, err := c.Recovery.Backlog(v.Context(), false)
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
	if _, err := c.Recovery.Resume(v.Context(), payment.Backlog{Epoch: epoch}, v.who.String()); err != nil {
		return err
	}
	return v.done(Root+"/", "done.resumed")
}
