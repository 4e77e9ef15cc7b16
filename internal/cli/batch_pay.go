package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/internal/lease"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
)

const progressEvery = 250 * time.Millisecond

// allShown is the value of a bare --allow-look-alike.
const allShown = "true"

// batchPay is one run of `batch pay`.
type batchPay struct {
	*app
	gateway      *client.Client
	name, result string
	choices      payment.BatchChoices
	// lookAlikes holds the names of the batches that are confirmed, or allShown.
	lookAlikes                                   []string
	yes, twins, afterRestore, neverGiven, noWait bool
}

func batchPayCommand(a *app) *cobra.Command {
	p := batchPay{app: a}
	command := &cobra.Command{
		Use:   "pay FILE --name NAME",
		Short: "Show a file's count and total, ask, and pay it",
		Long: "Show a file's count and total, ask, and pay it.\n\n" +
			"The gateway stores the batch under its name and pays it by itself, so this command can be interrupted.\n" +
			"Run with the same name and rows again, it pays nobody twice. It exits 1 unless every row was paid.",
		Example: `  pixonce batch pay maio.xlsx --name repasse-2027-05
  pixonce batch pay maio.csv --name repasse-2027-05 --yes --json`,
		Args: cobra.ExactArgs(1),
	}
	flags := command.Flags()
	flags.StringVar(&p.name, "name", "", "the batch's `NAME`, for good: another name makes other payments")
	flags.BoolVarP(&p.yes, "yes", "y", false, "do not ask whether to pay; required off a terminal. It answers no question about the file")
	flags.BoolVar(&p.twins, "allow-twins", false, "confirm that rows which pay the same amount to the same key are all owed")
	flags.StringSliceVar(&p.lookAlikes, "allow-look-alike", nil,
		"confirm that the payments which these recent `BATCHES` also made are owed again; with no names, those that this run shows")
	flags.Lookup("allow-look-alike").NoOptDefVal = allShown
	choiceFlags(flags, &p.choices)
	flags.BoolVar(&p.afterRestore, "after-restore", false,
		"with no complete result file: confirm that each row which failed before a restore is still owed, or has been cancelled")
	flags.BoolVar(&p.neverGiven, "never-given", false, "confirm, once recovery has ended, that the batch was never given before the restore")
	command.MarkFlagsMutuallyExclusive("after-restore", "never-given")
	flags.StringVar(&p.result, "result", "",
		"the result `FILE`: written at the end, and read first after a restore (default NAME.result.csv, beside the payout file)")
	flags.BoolVar(&p.noWait, "no-wait", false, "return once the batch is stored")
	require(command, "name")
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, args []string) error {
		if p.gateway = gateway; p.result == "" {
			// A name may hold a colon, which Windows does not allow in a file's; it cannot hold a plus.
			p.result = filepath.Join(filepath.Dir(args[0]), strings.ReplaceAll(p.name, ":", "+")+".result.csv")
		}
		return p.run(ctx, args[0])
	})
}

func (p *batchPay) run(ctx context.Context, path string) error {
	file, err := readPayoutFile(path)
	if err != nil {
		return err
	} else if len(file) > payoutfile.MaxBytes {
		return payoutfile.ErrTooManyBytes
	}
	stored, err := p.give(ctx, file)
	if err != nil {
		return err
	} else if p.noWait {
		return p.presentBatch(stored, "")
	}
	if stored, err = p.follow(ctx, stored); err != nil {
		return fmt.Errorf("stopped following the batch, which is stored; the same command takes it up again: %w", err)
	}
	if stored.State != payment.BatchDone {
		return errors.Join(p.presentBatch(stored, ""), errFound)
	}
	if err := saveResult(ctx, p.gateway, p.name, p.result); err != nil {
		return errors.Join(p.presentBatch(stored, ""), fmt.Errorf("the batch has ended, but its result was not saved: %w", err))
	}
	if err = p.presentBatch(stored, p.result); err == nil && stored.Succeeded.Count < stored.Count {
		return errFound
	}
	return err
}

// give previews the file, with the result of an earlier run if there is one, asks, and has the gateway store it.
func (p *batchPay) give(ctx context.Context, file []byte) (stored payment.Batch, err error) {
	result, _, err := readResult(p.result)
	if err != nil {
		return stored, err
	}
	given := payment.BatchUpload{Payouts: file, Result: result, Choices: p.choices}
	preview, err := p.gateway.PreviewBatchUpload(ctx, p.name, given)
	if refusal, ok := errors.AsType[*payment.Error](err); ok && slices.Contains(refusal.Fields, "result") {
		return stored, fmt.Errorf("nothing was done, because of %s: %s", p.result, inert(refusal.Message))
	} else if err != nil {
		return stored, err
	}
	previewed := time.Now()
	if preview.ErrorCount > 0 {
		return stored, errors.Join(p.present(preview, describePreview(preview, p.choices)), errFound)
	}
	p.tell("%s", describePreview(preview, p.choices))
	confirmed, err := p.agree(ctx, preview)
	if err != nil {
		return stored, err
	}
	if preview.Result != nil {
		if err := p.waitToCancel(ctx, previewed.Add(time.Duration(preview.Result.WaitSeconds)*time.Second)); err != nil {
			return stored, err
		}
	}
	stored, _, err = p.gateway.PayBatchUpload(ctx, p.name, given, confirmed)
	p.tell("%s", section("Reported as not paid, but the provider may have them. Check that they were not paid another way",
		stored.TooLate, len(stored.TooLate), func(line int) string { return fmt.Sprint("line ", line) }))
	return stored, err
}

func (p *batchPay) waitToCancel(ctx context.Context, until time.Time) error {
	wait := time.Until(until)
	if wait <= 0 {
		return nil
	}
	p.tell("Waiting %s before the unpaid rows are cancelled, since a request from before the recovery may still reach the provider.\n",
		max(wait.Round(time.Second), time.Second))
	if !lease.Sleep(ctx, wait) {
		return fmt.Errorf("stopped waiting, so nothing was done: %w", ctx.Err())
	}
	return nil
}

// agree gets each confirmation that the preview needs.
func (p *batchPay) agree(ctx context.Context, preview payment.BatchPreview) (payment.BatchConfirmation, error) {
	confirmed := preview.Confirmation()
	confirmed.Twins, confirmed.LookAlikes = p.twins, len(preview.LookAlikes) > 0 && p.allows(preview.LookAlikes)
	confirmed.NeverGiven = p.neverGiven && preview.AfterRestore
	confirmed.AfterRestore = p.afterRestore && preview.NeedsAfterRestore()
	if told := preview.Result; told != nil {
		p.tell("Rows that %s reports as failed or cancelled, and that will stay unpaid: %d, for %s.\n",
			p.result, told.Unpaid.Count, told.Unpaid.Total)
	}
	if err := p.unconfirmed(preview); err != nil {
		return confirmed, err
	}
	if confirmed.AfterRestore {
		p.tell("No result file shows how every row ended. Each row that no provider has paid will be paid now, " +
			"even if it failed before the restore and was paid another way.\n")
	}
	question := fmt.Sprintf("Pay them as batch %s?", p.name)
	if preview.Stored != nil {
		p.tell("This batch is already stored, and no row that it has paid will be paid again.\n")
		question = "Go on with it?"
	}
	return confirmed, p.confirm(ctx, p.yes, question)
}

func (p *batchPay) allows(others []payment.LookAlike) bool {
	unnamed := func(other payment.LookAlike) bool { return !slices.Contains(p.lookAlikes, other.Name) }
	return slices.Contains(p.lookAlikes, allShown) || !slices.ContainsFunc(others, unnamed)
}

func (p *batchPay) unconfirmed(preview payment.BatchPreview) error {
	var needs []string
	if preview.TwinCount > 0 && !p.twins {
		needs = append(needs, "The file has twins. If each is owed, pass --allow-twins.")
	}
	if !p.allows(preview.LookAlikes) {
		var names []string
		for _, other := range preview.LookAlikes {
			names = append(names, inert(other.Name))
		}
		needs = append(needs, "The file resembles a recent batch. If those payments are owed again, pass --allow-look-alike="+strings.Join(names, ","))
	}
	const withNone = "With none, cancel the id of each row that failed and is no longer owed, and pass --after-restore."
	switch {
	case !preview.NeedsAfterRestore(), p.afterRestore, preview.MayBeNew() && p.neverGiven:
	case preview.MayBeNew():
		needs = append(needs, "The database was restored, and may have forgotten paying this batch. If it was never given before, "+
			"pass --never-given. If it was, name that run's result file with --result.", withNone)
	case preview.Result != nil:
		needs = append(needs, fmt.Sprintf("%s was written before its run ended (rows still pending: %d), and those rows may have "+
			"failed since. Name a complete result file with --result.", p.result, preview.Result.Pending.Count), withNone)
	default:
		needs = append(needs, "The database was restored. A row that failed in a run which it has forgotten could be paid now, "+
			"and so twice if you have paid it another way. Name that run's result file with --result.", withNone)
	}
	if len(needs) == 0 {
		return nil
	}
	return errors.New("nothing was done. " + strings.Join(needs, " "))
}

// follow shows the batch's progress for as long as it is running.
func (p *batchPay) follow(ctx context.Context, now payment.Batch) (_ payment.Batch, err error) {
	bar := p.progressBar("Paying", now.Count, progressbar.OptionShowCount())
	defer func() { _ = bar.Clear() }()
	for waiting := ""; now.State == payment.BatchRunning; {
		if now.Waiting != waiting && now.Waiting != "" {
			_ = bar.Clear()
			p.tell("Waiting: %s\n", inert(now.Waiting))
		}
		waiting = now.Waiting
		_ = bar.Set64(now.Count - now.Pending.Count) // a bar that cannot be drawn stops nothing
		if !lease.Sleep(ctx, progressEvery) {
			return now, ctx.Err()
		}
		if now, err = p.gateway.Batch(ctx, p.name); err != nil {
			return now, err
		}
	}
	return now, nil
}
