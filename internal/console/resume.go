package console

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

var (
	errObjected       = refusal{http.StatusConflict, "resume.refused"}
	errObjectionsGrew = refusal{http.StatusConflict, "resume.force_refused"}
)

func (c *console) pause(v *visit) error {
	pause := core.Pause{All: v.field("all") != ""}
	err := c.Engine.Do(v.Context(), pause)
	if err == nil && pause.All {
		err = c.audit(v, "gateway.pause-all", "", "")
	} else if err == nil {
		err = c.audit(v, "gateway.pause", "", "")
	}
	if err != nil {
		return err
	}
	return v.goTo(Root + "/")
}

type resumeView struct {
	payment.Backlog
	// Checked is set once the providers have been asked. Until then, an empty Objections means nothing.
	Checked bool
	// Reason is what was typed into a form that was refused.
	Reason string
}

// Forceable reports whether a forced resume could override every objection.
func (r resumeView) Forceable() bool {
	return !slices.ContainsFunc(r.Objections, func(o payment.Objection) bool { return o.Reason == payment.RewindProven })
}

// group is some open payouts that a resume does not simply send.
type group struct {
	Name string
	payment.Tally
}

// Others lists the groups that hold any payout.
func (r resumeView) Others() []group {
	all := []group{{"unsure", r.Unsure}, {"unconfirmed", r.Unconfirmed}, {"overdrawn", r.Overdrawn}, {"in_review", r.InReview}}
	return slices.DeleteFunc(all, func(g group) bool { return g.Count == 0 })
}

// resumePage shows what resuming would do, as far as the books know.
func (c *console) resumePage(v *visit) error {
	backlog, err := c.Recovery.Backlog(v.Context(), v.query("nothingLost") != "")
	if err != nil {
		return err
	}
	return c.showResume(v, resumeView{Backlog: backlog}, nil)
}

// checkResume needs a POST, since it books what the providers show.
func (c *console) checkResume(v *visit) error {
	v.liftWriteDeadline()
	return c.showChecked(v, nil)
}

func (c *console) showChecked(v *visit, refused error) error {
	backlog, err := c.Recovery.Check(v.Context(), v.field("nothingLost") != "", nil)
	if err != nil {
		return err
	}
	return c.showResume(v, resumeView{Backlog: backlog, Checked: true}, refused)
}

func (c *console) showResume(v *visit, shown resumeView, refused error) error {
	if !shown.Paused && !shown.Recovering {
		return v.goTo(Root + "/")
	}
	shown.Reason = v.field("reason")
	return c.render(v, page{
		name: "resume", section: "overview", title: v.say("resume.title"), refused: refused, address: Root + "/resume", data: shown,
	})
}

// liftWriteDeadline lets a comparison with the providers outlast the server's limit on a reply. Each call to a
// provider has its own timeout, and the comparison stops if the browser leaves.
func (v *visit) liftWriteDeadline() {
	_ = http.NewResponseController(v.w).SetWriteDeadline(time.Time{})
}

func (c *console) resume(v *visit) error {
	reviewed, err := c.reviewedBacklog(v)
	if err != nil {
		return err
	}
	v.liftWriteDeadline()
	resumed, err := c.Recovery.Resume(v.Context(), reviewed, v.who.String())
	if err != nil {
		return c.showRefusal(v, reviewed, resumed.Objections, err)
	}
	return v.showReleased(resumed.Released)
}

func (c *console) forceResume(v *visit) error {
	reviewed, err := c.reviewedBacklog(v)
	if err != nil {
		return err
	}
	if reviewed.Objections, err = v.shownObjections(); err != nil {
		return err
	}
	v.liftWriteDeadline()
	resumed, err := c.Recovery.Force(v.Context(), reviewed, v.field("reason"), v.who.String())
	if payment.CodeOf(err) == payment.InvalidRequest {
		return c.showChecked(v, err) // a bad reason is refused before any objection is worked out
	} else if err != nil {
		return c.showRefusal(v, reviewed, resumed.Objections, err)
	}
	return v.showReleased(resumed.Released)
}

// showReleased ends a resume on the overview. The figures are sealed, so that no link can make up others.
func (v *visit) showReleased(released payment.Tally) error {
	if released.Count == 0 { // also where another tab has resumed first
		return v.done(Root+"/", "done.resumed")
	}
	return v.goTo(Root + "/?done=resumed&released=" + v.token.seal(sealedTally, fmt.Sprintf("%d %d", released.Count, released.Total)))
}

// released reads those figures, and gives a sentence about them or nothing.
func (v *visit) released() string {
	var released payment.Tally
	text, err := v.token.unseal(sealedTally, v.query("released"))
	if err == nil {
		_, err = fmt.Sscanf(text, "%d %d", &released.Count, &released.Total)
	}
	if err != nil {
		return ""
	}
	return v.say("resume.released", v.count("payment", released.Count), released.Total)
}

// showRefusal shows the backlog as it is now, with the objections that refused a resume.
func (c *console) showRefusal(v *visit, reviewed payment.Backlog, objections []payment.Objection, refused error) error {
	if payment.CodeOf(refused) != payment.Conflict {
		return refused
	}
	// With no objection, the cause is a newer recovery, of which nobody has said that it lost nothing.
	objected := len(objections) > 0
	backlog, err := c.Recovery.Backlog(v.Context(), reviewed.NothingLost && objected)
	if err != nil {
		return err
	}
	backlog.Objections = objections
	shown := resumeView{Backlog: backlog, Checked: objected}
	if objected && len(reviewed.Objections) > 0 && shown.Forceable() {
		refused = errObjectionsGrew
	} else if objected {
		refused = errObjected
	}
	return c.showResume(v, shown, refused)
}

// reviewedBacklog reads from a form what its page showed. The epoch keeps it from ending a later recovery unseen.
func (c *console) reviewedBacklog(v *visit) (payment.Backlog, error) {
	epoch, err := strconv.ParseInt(v.field("epoch"), 10, 64)
	if err != nil {
		return payment.Backlog{}, errUnreadable
	}
	return payment.Backlog{Epoch: epoch, NothingLost: v.field("nothingLost") != ""}, nil
}
