package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/internal/batch"
	"github.com/pixonce/pixonce/internal/lease"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
)

const progressEvery = 250 * time.Millisecond

// batchPay is one run of `batch pay`.
type batchPay struct {
	*app
	gateway                                                  *client.Client
	name, result                                             string
	yes, twins, lookAlikes, afterRestore, neverGiven, noWait bool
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
	flags.BoolVarP(&p.yes, "yes", "y", false, "do not ask; required off a terminal")
	flags.BoolVar(&p.twins, "allow-twins", false, "confirm that rows which pay the same amount to the same key are all owed")
	flags.BoolVar(&p.lookAlikes, "allow-look-alike", false, "confirm that the payments which a recent batch also made are owed again")
	flags.BoolVar(&p.afterRestore, "after-restore", false, "confirm that no row failed before a restore, beyond those in the result file")
	flags.BoolVar(&p.neverGiven, "never-given", false, "confirm, once recovery has ended, that the batch was never given before the restore")
	command.MarkFlagsMutuallyExclusive("after-restore", "never-given")
	flags.StringVar(&p.result, "result", "", "write the result to this `FILE` (default NAME.result.csv, beside the payout file)")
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
	preview, err := p.gateway.PreviewBatch(ctx, p.name, file)
	if err != nil {
		return err
	}
	if preview.ErrorCount > 0 {
		return errors.Join(p.present(preview, describePreview(preview)), errFound)
	}
	p.tell("%s", describePreview(preview))
	confirmed, err := p.agree(ctx, preview)
	if err != nil {
		return err
	}
	stored, _, err := p.gateway.PayBatch(ctx, p.name, file, confirmed)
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

// agree gets each confirmation that the preview needs, and cancels what failed before a restore.
func (p *batchPay) agree(ctx context.Context, preview payment.BatchPreview) (payment.BatchConfirmation, error) {
	confirmed := preview.Confirmation()
	confirmed.Twins, confirmed.LookAlikes = p.twins, p.lookAlikes
	told, err := readResult(p.result)
	if err != nil {
		return confirmed, err
	}
	confirmed.NeverGiven = p.neverGiven && preview.MayBeNew()
	confirmed.AfterRestore = preview.AfterRestore && !confirmed.NeverGiven
	if err := p.unconfirmed(preview, told); err != nil {
		return confirmed, err
	}
	var unpaid []string
	if confirmed.AfterRestore && told != nil {
		unpaid = told.Unpaid
		p.tell("Rows that %s reports as failed or cancelled, and that will stay unpaid: %d.\n", p.result, len(unpaid))
	}
	question := fmt.Sprintf("Pay them as batch %s?", p.name)
	if preview.Stored != nil {
		p.tell("This batch is already stored, and no row of it will be paid twice.\n")
		question = "Go on with it?"
	}
	if err := p.confirm(ctx, p.yes, question); err != nil {
		return confirmed, err
	}
	for _, id := range unpaid {
		if _, err := p.gateway.Cancel(ctx, id); payment.CodeOf(err) == payment.TooLate {
			p.tell("%s was reported as not paid, but the provider may have it. Check that its payee was not paid another way.\n", inert(id))
		} else if err != nil {
			return confirmed, fmt.Errorf("the batch was not given to the gateway, since %s could not be cancelled: %w", inert(id), err)
		}
	}
	return confirmed, nil
}

func (p *batchPay) unconfirmed(preview payment.BatchPreview, told *batch.Told) error {
	var needs []string
	if preview.TwinCount > 0 && !p.twins {
		needs = append(needs, "The file has twins. If each is owed, pass --allow-twins.")
	}
	if len(preview.LookAlikes) > 0 && !p.lookAlikes {
		needs = append(needs, "The file resembles a recent batch. If those payments are owed again, pass --allow-look-alike.")
	}
	switch {
	case told != nil && preview.Stored == nil && !preview.Recovering && (p.neverGiven || !preview.AfterRestore):
		needs = append(needs, p.result+" shows that this batch has run, but the gateway does not know it, so it could be paid twice. "+
			"If that run was on another gateway, such as a sandbox, move the file away.")
	case preview.MayBeNew() && p.neverGiven:
	case preview.MayBeNew() && !p.afterRestore && told == nil:
		needs = append(needs, "The database was restored, and may have forgotten paying this batch. If it was never given before, pass --never-given. "+
			"If it was, name that run's result file with --result, or cancel its failed rows and pass --after-restore.")
	case preview.AfterRestore && !p.afterRestore && (told == nil || !told.Complete || told.Rows != preview.Count):
		needs = append(needs, "The database was restored. A row that failed in a run which it has forgotten could be paid now, and so twice "+
			"if you have paid it another way. Name that run's complete result file with --result. If there was no such run, "+
			"or you have cancelled its failed rows, pass --after-restore.")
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
