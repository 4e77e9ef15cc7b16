package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// print gives a command's result: the value with --json, and otherwise the text.
func (a *app) print(value any, format string, args ...any) error {
	a.printed = true
	if a.json {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	_, err := fmt.Fprintln(a.stdout, strings.TrimSuffix(fmt.Sprintf(format, args...), "\n"))
	return err
}

// tell writes for the person who is watching, where it cannot spoil a result in JSON.
func (a *app) tell(format string, args ...any) {
	to := a.stdout
	if a.json {
		to = a.stderr
	}
	fmt.Fprintf(to, format, args...)
}

var trailingPadding = regexp.MustCompile(`(?m) +$`)

// aligned lines up text whose columns are set apart by tabs.
func aligned(lines []string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, strings.Join(lines, "\n"))
	_ = columns.Flush() // A Builder takes every write.
	return trailingPadding.ReplaceAllString(text.String(), "")
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progressBar draws on standard error, if that is a terminal.
func (a *app) progressBar(doing string, steps int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(steps, append(options, progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetDescription(doing),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetVisibility(isTerminal(a.stderr)))...)
}

// confirm asks a question, unless --yes has answered it.
func (a *app) confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	} else if !isTerminal(a.stdin) {
		return usagef("there is no terminal to ask on, so nothing was done; pass --yes to go ahead")
	}
	answer, err := a.ask(ctx, question+" [y/N]")
	if err != nil || !slices.Contains([]string{"y", "yes", "s", "sim"}, strings.ToLower(answer)) {
		return errors.New("not confirmed, so nothing was done")
	}
	return nil
}

// ask reads one line from the terminal, and gives up at an interrupt.
func (a *app) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(a.stderr, question, " ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // The end of input is an empty answer.
		answer <- strings.TrimSpace(line)
	}()
	select {
	case line := <-answer:
		return line, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
