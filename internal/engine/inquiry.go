package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
)

// inquiriesAtOnce leaves most of a provider's capacity to payments, when one request needs many inquiries.
const inquiriesAtOnce = 8

// inquireAndRepeat answers the inquiries that some commands were refused for, gives those commands again,
// and replaces their refusals.
func (e *Engine) inquireAndRepeat(ctx context.Context, commands []core.Command, refusals []error) error {
	var asking []core.Command
	var positions []int
	for i, refusal := range refusals {
		if errors.Is(refusal, core.ErrMustAsk) {
			asking, positions = append(asking, commands[i]), append(positions, i)
		}
	}
	if asking == nil {
		return nil
	}
	eachUntilSilent(ctx, len(asking), func(ctx context.Context, i int) []provider.Observation {
		inquiry := asking[i].(core.Inquirer).Inquiry()
		inquiry.Answers = e.answer(ctx, inquiry.Questions)
		return inquiry.Answers
	})
	again, err := e.commit(ctx, asking)
	for i, refusal := range again {
		refusals[positions[i]] = refusal
	}
	return err
}

// eachUntilSilent makes several inquiries side by side. Once a few in a row have had no answer, the rest get
// a context that has ended, so that an outage costs one round of timeouts and not one for each.
func eachUntilSilent(ctx context.Context, count int, inquire func(ctx context.Context, i int) []provider.Observation) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var group errgroup.Group
	group.SetLimit(inquiriesAtOnce)
	var mu sync.Mutex
	silent := 0
	for i := range count {
		group.Go(func() error {
			failed := anyFailed(inquire(ctx, i))
			mu.Lock()
			defer mu.Unlock()
			if !failed {
				silent = 0
			} else if silent++; silent >= 2*inquiriesAtOnce {
				giveUp()
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
}

// anyFailed reports whether any of some lookups got no answer.
func anyFailed(answers []provider.Observation) bool {
	for i := range answers {
		if core.Failing(answers[i].Outcome) {
			return true
		}
	}
	return false
}

// answer makes some lookups side by side, each within its provider's rate limit.
func (e *Engine) answer(ctx context.Context, questions []core.Question) []provider.Observation {
	answers := make([]provider.Observation, len(questions))
	var group sync.WaitGroup
	for i, question := range questions {
		group.Go(func() { answers[i] = e.Lookup(ctx, question.Provider, question.Order) })
	}
	group.Wait()
	return answers
}

// inquire makes an inquiry that the dispatcher has claimed. The claim has paid for one call on its own line.
// The others wait for their turn, but not for so long that the claim lapses.
func (e *Engine) inquire(own *line, call *core.Call) *job {
	ctx, cancel := context.WithTimeout(context.Background(), own.Timeout*3/2)
	defer cancel()
	questions := call.Inquiry.Questions
	answers := make([]provider.Observation, len(questions))
	result := &job{line: own, kind: core.LookupCalls}
	var group sync.WaitGroup
	paidFor := false
	for i, question := range questions {
		if paidFor || question.Provider != own.Name {
			group.Go(func() { answers[i] = e.Lookup(ctx, question.Provider, question.Order) })
			continue
		}
		paidFor = true
		group.Go(func() {
			answers[i] = e.call(ctx, own, false, question.Order)
			result.outcome, result.retryAfter = answers[i].Outcome, answers[i].RetryAfter
		})
	}
	group.Wait()
	result.commands = []core.Command{call.Result(answers...)}
	return result
}

// AskAbout looks up now each of some payouts whose fate is not known, and records the answers. It gives, by
// provider, how many lookups were made and how many got no answer.
func (e *Engine) AskAbout(ctx context.Context, operations []core.Identity) (asked, unanswered map[string]int, err error) {
	claim := &core.AskAbout{Operations: operations}
	if err := e.Do(ctx, claim); err != nil || len(claim.Calls) == 0 {
		return nil, nil, err
	}
	asked, unanswered = map[string]int{}, map[string]int{}
	results := make([]core.Command, len(claim.Calls))
	var mu sync.Mutex
	eachUntilSilent(ctx, len(claim.Calls), func(ctx context.Context, i int) []provider.Observation {
		call := &claim.Calls[i]
		questions := call.Questions()
		answers := e.answerPatiently(ctx, questions)
		results[i] = call.Result(answers...)
		mu.Lock()
		defer mu.Unlock()
		for n, question := range questions {
			asked[question.Provider]++
			if core.Failing(answers[n].Outcome) {
				unanswered[question.Provider]++
			}
		}
		return answers
	})
	refusals, err := e.DoAll(ctx, results)
	return asked, unanswered, errors.Join(append(refusals, err)...)
}

// answerPatiently asks again what got no answer. Among many lookups, a provider that is only flaky would
// otherwise always fail a few.
func (e *Engine) answerPatiently(ctx context.Context, questions []core.Question) []provider.Observation {
	const retries = 3
	answers := e.answer(ctx, questions)
	for range retries {
		for i := range answers {
			if core.Failing(answers[i].Outcome) && ctx.Err() == nil {
				answers[i] = e.answer(ctx, questions[i:i+1])[0]
			}
		}
	}
	return answers
}

// findPix books a Pix that is to be refunded, if a provider has received it.
func (e *Engine) findPix(ctx context.Context, id pix.EndToEndID) error {
	var silent error
	for _, l := range e.lines {
		finder, finds := l.adapter.(provider.PixFinder)
		if !finds || !l.Refunds {
			continue
		}
		switch found := e.askForPix(ctx, l, finder, id); {
		case len(found) > 0 && found[0].Outcome == provider.Found:
			return e.Do(ctx, &core.Observe{Provider: l.Name, Source: payment.FromLookup, Observations: found, Past: true})
		case len(found) == 0 || found[0].Outcome != provider.NoSuchKey:
			silent = unavailable(fmt.Sprintf("that Pix is not in the books, and provider %q did not say whether it has it", l.Name), nil)
		}
	}
	return silent
}

func (e *Engine) askForPix(ctx context.Context, l *line, finder provider.PixFinder, id pix.EndToEndID) []provider.Observation {
	if e.Pace(ctx, l.Name) != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, l.Timeout)
	defer cancel()
	return finder.FindPix(ctx, id)
}
