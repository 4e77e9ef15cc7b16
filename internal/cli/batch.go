package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/internal/payoutfile"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Text for people shows this many rows, and this many notes of each kind.
const shownRows, shownNotes = 10, 50

func batchCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "batch", Short: "Pay many withdrawals from a CSV or xlsx file"}
	command.AddCommand(batchPreviewCommand(a), batchPayCommand(a), batchGetCommand(a), batchListCommand(a))
	return command
}

func batchPreviewCommand(a *app) *cobra.Command {
	var choices payment.BatchChoices
	command := &cobra.Command{
		Use:   "preview FILE",
		Short: "Check a file and show what it would pay, with no gateway",
		Example: `  pixonce batch preview maio.xlsx
  pixonce batch preview maio.csv --json
  pixonce batch preview repasses.xlsx --sheet Maio --column wallet=Loja --ignore-column Pedido`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := payoutfile.CheckChoices(choices); err != nil {
				return err
			}
			data, err := readPayoutFile(args[0])
			if err != nil {
				return err
			}
			file, err := payoutfile.Read(data, choices)
			if err != nil {
				file.Errors = append(file.Errors, payment.LineNote{Line: 1, Message: err.Error()})
			}
			err = a.present(file, describePreview(payment.BatchPreview{
				BatchLayout: file.BatchLayout, Wallets: file.Wallets,
				Count: int64(len(file.Rows)), Total: file.Total, Rows: file.Rows, Errors: file.Errors, ErrorCount: len(file.Errors),
				Repairs: file.Repairs, RepairCount: len(file.Repairs), Twins: file.Twins, TwinCount: len(file.Twins),
			}, choices))
			if err == nil && len(file.Errors) > 0 {
				return errFound
			}
			return err
		},
	}
	choiceFlags(command.Flags(), &choices)
	return command
}

// readPayoutFile stops one byte past the limit, which is enough for the file to be refused.
func readPayoutFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, payoutfile.MaxBytes+1))
}

func describePreview(p payment.BatchPreview, given payment.BatchChoices) string {
	text := describeLayout(p.BatchLayout)
	if p.Count > 0 {
		lines := []string{"LINE\tPIX KEY\tTYPE\tAMOUNT\tWALLET\tDESCRIPTION"}
		for _, row := range p.Rows[:min(len(p.Rows), shownRows)] {
			wallet := cmp.Or(row.Wallet, payment.Business)
			lines = append(lines, cellsOf(row.Line, row.PixKey, row.PixKeyType, row.Amount, wallet, row.Description))
		}
		text += aligned(lines) + andMore(int(p.Count)-shownRows) + "\n"
	}
	note := func(n payment.LineNote) string { return fmt.Sprintf("line %d: %s", n.Line, n.Message) }
	text += section("Paid from", p.Wallets, len(p.Wallets), func(from payment.WalletTally) string {
		return fmt.Sprintf("%s: %d, for %s", from.Wallet, from.Count, from.Total)
	}) +
		section("Repaired", p.Repairs, p.RepairCount, note) +
		section("Twins, which pay the same amount to the same key", p.Twins, p.TwinCount, func(lines []int) string {
			return fmt.Sprint("lines ", lines[:min(len(lines), shownRows)], " (", len(lines), " rows)")
		}) +
		describeLookAlikes(p.LookAlikes) +
		section("Rows that may have failed before the restore, and been paid another way", p.PaidElsewhere, p.PaidElsewhereCount, note) +
		section("Warnings", p.Warnings, p.WarningCount, note) +
		section("Errors", p.Errors, p.ErrorCount, note)
	if p.ErrorCount > 0 {
		return text + describeAnswers(p, given) + fmt.Sprintf("Nothing can be paid until the file has no errors. It has %d.\n", p.ErrorCount)
	}
	return text + fmt.Sprintf("Payments: %d, for %s in all.\n", p.Count, p.Total)
}

// describeLookAlikes leaves none out, since a confirmation covers them all.
func describeLookAlikes(others []payment.LookAlike) string {
	if len(others) == 0 {
		return ""
	}
	text := "Recent batches that pay the same amounts to the same keys:\n"
	for _, other := range others {
		text += fmt.Sprintf("  %s, of %s: %d of its %d rows, here on %s\n", inert(other.Name),
			other.CreatedAt.In(pix.Brasilia).Format("2006-01-02 15:04"), other.Shared, other.Count, describeLines(other.Lines, other.Shared))
	}
	return text + "\n"
}

func section[T any](title string, items []T, count int, line func(T) string) string {
	if count == 0 {
		return ""
	}
	text := title + ":\n"
	for _, item := range items[:min(len(items), shownNotes)] {
		text += "  " + inert(line(item)) + "\n"
	}
	return text + andMore(count-shownNotes) + "\n"
}

func andMore(rest int) string {
	if rest <= 0 {
		return ""
	}
	return fmt.Sprintf("  and %d more\n", rest)
}

func batchGetCommand(a *app) *cobra.Command {
	var result string
	command := &cobra.Command{
		Use:   "get NAME",
		Short: "Show a batch's progress",
		Example: `  pixonce batch get repasse-2027-05
  pixonce batch get repasse-2027-05 --result maio.result.csv`,
		Args: cobra.ExactArgs(1),
	}
	command.Flags().StringVar(&result, "result", "", "also write each row's status, as it stands, to this `FILE`")
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, args []string) error {
		batch, err := gateway.Batch(ctx, args[0])
		if err == nil && result != "" {
			err = saveResult(ctx, gateway, batch.Name, result)
		}
		if err != nil {
			return err
		}
		return a.presentBatch(batch, result)
	})
}

func (a *app) presentBatch(batch payment.Batch, result string) error {
	var f facts
	tally := func(label string, t payment.Tally) {
		if t.Count > 0 {
			f.add(label, fmt.Sprintf("%d, for %s", t.Count, t.Total))
		}
	}
	f.add("Batch", batch.Name)
	f.add("State", batch.State)
	f.add("Waiting", batch.Waiting)
	tally("Payments", payment.Tally{Count: batch.Count, Total: batch.Total})
	tally("  Succeeded", batch.Succeeded)
	tally("  Pending", batch.Pending)
	tally("  Failed", batch.Failed)
	tally("  Cancelled", batch.Cancelled)
	tally("  Refused", batch.Refused)
	f.add("Confirmed by", batch.CreatedBy)
	f.add("Created", batch.CreatedAt)
	f.add("Finished", batch.FinishedAt)
	f.add("Result file", result)
	return a.present(struct {
		payment.Batch
		ResultFile string `json:"resultFile,omitempty"`
	}{batch, result}, aligned(f))
}

func batchListCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List batches, newest first", Example: "  pixonce batch list", Args: cobra.NoArgs}
	rows := listingFlags(command)
	return a.overAPI(command, func(ctx context.Context, gateway *client.Client, _ []string) error {
		page, err := collect(ctx, *rows, gateway.Batches)
		if err != nil {
			return err
		}
		return a.present(page, tabulate(page, "There are no batches.", "NAME\tSTATE\tROWS\tTOTAL\tSUCCEEDED\tPENDING\tNOT PAID\tCREATED", func(b payment.Batch) string {
			return cellsOf(b.Name, b.State, b.Count, b.Total, b.Succeeded.Count, b.Pending.Count, b.Count-b.Succeeded.Count-b.Pending.Count, b.CreatedAt)
		}))
	})
}
