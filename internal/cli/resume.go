package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/internal/recovery"
	"github.com/pixonce/pixonce/payment"
)

type resumeFlags struct {
	yes, dryRun, nothingLost, force bool
	reason                          string
}

type resumeResult struct {
	payment.Backlog
	Resumed bool `json:"resumed"`
	// Released may be more than the Backlog that was shown, since requests go on coming.
	Released *payment.Tally `json:"released,omitempty"`
	// Error says why a resume was refused.
	Error string `json:"error,omitempty"`
}

func resumeCommand(a *app) *cobra.Command {
	var flags resumeFlags
	command := &cobra.Command{
		Use:   "resume",
		Short: "End a pause or a recovery, after showing what will be sent",
		Long: `End a pause or a recovery, after showing what will be sent.

In recovery it first compares the books with each provider in the config, from the date of the rewind, and books
what they show. It refuses, and exits 1, while that is incomplete or money is unexplained.`,
		Example: `  pixonce resume
  pixonce resume --dry-run --json
  pixonce resume --nothing-lost --yes
  pixonce resume --force --reason "the R$ 40,00 was paid by hand, in the provider's portal"`,
		Args:    cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error { return flags.check(command) },
		RunE: a.onProvidersIfAny(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
			return a.resume(ctx, inside.Of(gateway), flags)
		}),
	}
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "do not ask; required off a terminal")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "ask the providers and show what would be sent, but do not resume")
	command.Flags().BoolVar(&flags.nothingLost, "nothing-lost", false, "declare that there was only downtime or a planned move")
	command.Flags().BoolVar(&flags.force, "force", false, "resume in spite of the objections that are shown; needs --reason")
	command.Flags().StringVar(&flags.reason, "reason", "", "with --force: `TEXT` that says why, for the audit log")
	return a.withDatabaseFlag(command)
}

func (f *resumeFlags) check(command *cobra.Command) error {
	switch explained := command.Flags().Changed("reason"); {
	case f.force && !explained:
		return errors.New("--force needs --reason, for the audit log")
	case explained && !f.force:
		return errors.New("--reason goes with --force")
	case f.force:
		return core.CheckReason(f.reason)
	}
	return nil
}

// refusedBy reports whether any of the objections stands in spite of the flags.
func (f *resumeFlags) refusedBy(objections []payment.Objection) bool {
	return len(objections) > 0 && !f.force || provesRewind(objections)
}

func provesRewind(objections []payment.Objection) bool {
	return slices.ContainsFunc(objections, func(o payment.Objection) bool { return o.Reason == payment.RewindProven })
}

func (a *app) resume(ctx context.Context, parts inside.Parts, flags resumeFlags) error {
	if err := a.announceWait(ctx, parts, flags); err != nil {
		return err
	}
	backlog, err := parts.Recovery.Check(ctx, flags.nothingLost, a.reconcileProgress())
	if err != nil {
		return err
	}
	result := resumeResult{Backlog: backlog}
	if !backlog.Paused && !backlog.Recovering {
		return a.print(result, "The gateway is neither paused nor in recovery.")
	}
	state, err := parts.Engine.Store().Gateway(ctx)
	if err != nil {
		return err
	}
	a.tell("%s%s", describeBacklog(&backlog, state.Recovery), describeObjections(backlog.Objections))

	switch refused := flags.refusedBy(backlog.Objections); {
	case flags.dryRun && refused:
		return a.print(result, "This was a dry run. A resume would be refused. %s", afterRefusal(backlog.Objections))
	case flags.dryRun:
		return a.print(result, "This was a dry run, so the gateway has not resumed.")
	case refused:
		return a.refuseResume(result, afterRefusal(backlog.Objections))
	}
	question := "Resume sending?"
	if len(backlog.Objections) > 0 {
		question = "Resume sending, in spite of these objections?"
	}
	if err := a.confirm(ctx, flags.yes, question); err != nil {
		return err
	}

	var resumed recovery.Resumed
	if flags.force {
		resumed, err = parts.Recovery.Force(ctx, backlog, flags.reason, access.Operator)
	} else {
		resumed, err = parts.Recovery.Resume(ctx, backlog, access.Operator)
	}
	switch objections := resumed.Objections; {
	case len(objections) > 0:
		result.Objections = objections
		a.tell("%s", describeObjections(objections))
		return a.refuseResume(result, "The objections have changed since they were shown. "+afterRefusal(objections))
	case payment.CodeOf(err) == payment.Conflict:
		return a.refuseResume(result, err.Error())
	case err != nil:
		return err
	}
	result.Resumed, result.Released = true, &resumed.Released
	return a.print(result, "Resumed. Payouts released: %d, for %s.", resumed.Released.Count, resumed.Released.Total)
}

// refuseResume gives the error that ends the command. A program still gets the whole result.
func (a *app) refuseResume(result resumeResult, why string) error {
	refusal := fmt.Errorf("the resume is refused. %s", why)
	if !a.json {
		return refusal
	}
	result.Error = refusal.Error()
	return errors.Join(refusal, a.print(result, ""))
}

// announceWait says why a resume that comes right after the sign is slow to begin.
func (a *app) announceWait(ctx context.Context, parts inside.Parts, flags resumeFlags) error {
	wait, err := parts.Recovery.WaitBeforeCheck(ctx, flags.nothingLost)
	if wait >= time.Second {
		a.tell("Waiting %s, since a request from before the recovery may still reach a provider.\n", wait.Round(time.Second))
	}
	return err
}
