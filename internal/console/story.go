package console

import (
	"slices"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// longestRound is the most steps that repeat together: send, hear a refusal, look up.
const longestRound = 3

// line is one sentence of an operation's story.
type line struct {
	At   time.Time
	Text string
	Tone tone
	// Note says how often it repeated, and Code and Detail are the provider's own words.
	Note, Code, Detail string
	// Quote is who decided and why, as they wrote it.
	Quote string
}

// answer says where the money is. A status alone can mislead: money may since have come back, or
// have moved for an operation that failed.
func (l language) answer(op *core.Operation, related *operationView) string {
	answer := l.status(op)
	var returned pix.Amount
	for _, m := range related.Movements {
		if m.Original == op.EndToEndID {
			returned += m.Amount
		}
	}
	if returned > 0 {
		answer += " " + l.say("answer.returned", returned)
	}
	open := slices.ContainsFunc(related.Cases, func(c payment.Case) bool { return c.Resolution == nil })
	if slices.ContainsFunc(related.Events, func(e payment.Event) bool { return e.Type == payment.PixUnmatched }) {
		answer += " " + l.say("answer.suspense")
	} else if open && op.Status != payment.Pending {
		answer += " " + l.say("answer.open_case")
	}
	return answer
}

func (l language) status(op *core.Operation) string {
	switch {
	case op.Status == payment.Failed:
		return l.term("failure", op.Failure) + " " + l.term("answer", op.Status)
	case op.Status == payment.Succeeded:
		return l.term("answer", op.Kind)
	case op.Status != payment.Pending:
		return l.term("answer", op.Status)
	case op.Kind == payment.Deposit && op.BRCode != "":
		return l.say("answer.awaiting", l.minute(op.ExpiresAt.UTC()))
	case op.Kind == payment.Deposit:
		return l.say("answer.charging")
	case op.Starved && op.Review == "" && op.Awaits == "":
		return l.say("answer.starved")
	default:
		return l.term("answer", op.Stage())
	}
}

// tell puts an operation's steps and events into plain words, oldest first. If ending is not empty,
// steps were left out before it.
func (l language) tell(op *core.Operation, opening, ending []core.Step, events []payment.Event) []line {
	story := []line{{At: op.CreatedAt.UTC(), Text: l.say("story.stored"), Tone: plain}}
	story = append(story, l.fold(op.Kind, opening)...)
	if len(ending) > 0 {
		skipped := ending[0].Number - opening[len(opening)-1].Number - 1
		story = append(story, line{At: ending[0].At.UTC(), Text: l.say("story.skipped", l.count("step", skipped)), Tone: plain})
		story = append(story, l.fold(op.Kind, ending)...)
	}
	for _, event := range events {
		story = append(story, l.tellEvent(event))
	}
	// An event shares its time with the step that caused it, and stays after that step.
	slices.SortStableFunc(story, func(a, b line) int { return a.At.Compare(b.At) })
	return story
}

// fold tells a round of steps once, however often it repeated.
func (l language) fold(kind payment.Kind, steps []core.Step) (lines []line) {
	for len(steps) > 0 {
		size, times := round(steps)
		for _, step := range steps[:size] {
			lines = append(lines, l.tellStep(kind, step))
		}
		if last, until := &lines[len(lines)-1], l.second(steps[size*times-1].At.UTC()); size > 1 {
			last.Note = l.say("story.round", size, number(int64(times)), until)
		} else if times > 1 {
			last.Note = l.say("story.repeated", number(int64(times)), until)
		}
		steps = steps[size*times:]
	}
	return lines
}

// round finds the shortest run of steps at the start that repeats, or else one step once.
func round(steps []core.Step) (size, times int) {
	alike := func(a, b core.Step) bool { return a.Source == b.Source && a.Type == b.Type && a.Code == b.Code }
	for size = 1; size <= longestRound; size++ {
		times = 1
		for (times+1)*size <= len(steps) && slices.EqualFunc(steps[:size], steps[times*size:(times+1)*size], alike) {
			times++
		}
		if times > 1 {
			return size, times
		}
	}
	return 1, 1
}

var stepTones = map[payment.StepType]tone{
	payment.StepSent: busy, payment.StepPaid: good, payment.StepFailed: bad, payment.StepRefused: bad,
	payment.StepLapsed: warn, payment.StepRestored: warn, payment.StepReview: warn, payment.StepNoBalance: warn,
	payment.StepUnavailable: warn, payment.StepNotSent: warn, payment.StepUnclear: warn, payment.StepUnreadable: warn,
	payment.StepAwaitsApproval: warn, payment.StepRebound: warn, payment.StepApproved: good, payment.StepConfirmed: good,
}

// tellStep joins who spoke to what was said, unless the pair has a sentence of its own.
func (l language) tellStep(kind payment.Kind, step core.Step) line {
	told := line{At: step.At.UTC(), Tone: stepTones[step.Type], Code: step.Code, Detail: step.Detail}
	what := l.term("step", step.Type)
	if key := "charge_step." + string(step.Type); kind == payment.Deposit && known(key) {
		what = l.say(key)
	}
	if key := "told." + string(step.Source) + "_" + string(step.Type); known(key) {
		told.Text = l.say(key)
	} else {
		told.Text = capitalised(l.say("source."+string(step.Source), what))
	}
	switch step.Type {
	case payment.StepReview:
		told.Code = "" // it is the case's type, which the case's own line gives in words
	case payment.StepAwaitsApproval:
		told.Code = ""
		told.Text += ". " + l.term("approval_reason", step.Code)
	case payment.StepApproved:
		told.Code, told.Detail, told.Quote = "", "", step.Detail
	default:
	}
	return told
}

func (l language) tellEvent(event payment.Event) line {
	told := line{At: event.CreatedAt, Text: l.term("event", event.Type), Tone: plain}
	switch {
	case event.Case != nil:
		told.Text += ": " + l.term("case_type", event.Case.Type)
	case event.Movement != nil:
		told.Note = l.say("story."+string(event.Movement.Direction), event.Movement.Amount, event.Movement.Wallet)
	}
	switch event.Type {
	case payment.EventType(event.Operation.Kind) + ".succeeded":
		told.Tone = good
	case payment.EventType(event.Operation.Kind) + ".failed":
		told.Tone = bad
	case payment.CaseOpened, payment.PixUnmatched, payment.WithdrawalReturned, payment.DepositReturned:
		told.Tone = warn
	default:
	}
	return told
}
