package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
)

// remoteAction is the body of a command that works through a running gateway's API.
type remoteAction func(ctx context.Context, gateway *client.Client, args []string) error

// overAPI gives a command its body, and the flags that say which gateway to call.
func (a *app) overAPI(command *cobra.Command, do remoteAction) *cobra.Command {
	var url, key string
	var options client.Options
	// The environment is read later, so that help never shows a key as a default.
	command.Flags().StringVar(&url, "url", "", "the gateway's `URL` (default $PIXONCE_URL, or http://"+pixonce.DefaultListen+")")
	command.Flags().StringVar(&key, "key", "", "the API `KEY` (default $PIXONCE_API_KEY, which other users cannot see)")
	command.Flags().DurationVar(&options.RetryFor, "retry-for", client.DefaultRetryFor, "how long to keep trying a gateway that gives no answer")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := refuseEmptyFlags(command); err != nil {
			return err
		}
		if key = cmp.Or(key, os.Getenv("PIXONCE_API_KEY")); key == "" {
			return usagef("no API key: set PIXONCE_API_KEY or pass --key. `pixonce key create` makes one")
		}
		options.RetryFor = cmp.Or(options.RetryFor, -1)
		gateway, err := client.New(cmp.Or(url, os.Getenv("PIXONCE_URL"), "http://"+pixonce.DefaultListen), key, options)
		if err != nil {
			return usageError{err}
		}
		return a.explainRemote(do(command.Context(), gateway, args))
	}
	return command
}

// refuseEmptyFlags catches an unset shell variable: --wallet "" would pay from the business's own money.
func refuseEmptyFlags(command *cobra.Command) (err error) {
	command.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.String() == "" {
			err = usagef("--%s is empty; give it a value, or leave it out if it is optional", flag.Name)
		}
	})
	return err
}

// explainRemote words an error from the client, whose text came over the network.
func (a *app) explainRemote(err error) error {
	coded, ok := errors.AsType[*payment.Error](err)
	if !ok {
		return err
	}
	unknown := errors.Is(err, client.ErrUnknown)
	message := inert(err.Error())
	if unknown {
		message += "\nThis is no failure: it may have gone through. It is safe to run the same command again."
	}
	if a.json && !a.printed {
		_ = a.print(map[string]any{"error": message, "code": coded.Code, "outcomeUnknown": unknown}, "") // The error is reported anyway.
	}
	if coded.Code == payment.InvalidRequest {
		return usagef("%s", message)
	}
	return errors.New(message)
}

// listing is the flags of a command that prints a list.
type listing struct {
	limit int
	after string
}

func listingFlags(command *cobra.Command) *listing {
	var l listing
	command.Flags().IntVar(&l.limit, "limit", 50, "print at most this many rows")
	command.Flags().StringVar(&l.after, "after", "", "go on from this `CURSOR`, which an earlier list gave")
	return &l
}

// collect reads pages up to the limit, or until the cursor ends or stands still.
func collect[T any](ctx context.Context, l listing, read func(context.Context, payment.Paging) (payment.Page[T], error)) (payment.Page[T], error) {
	all := payment.Page[T]{Data: []T{}, Next: l.after}
	if l.limit < 1 {
		return all, usagef("--limit must be at least 1")
	}
	for {
		after := all.Next
		page, err := read(ctx, payment.Paging{After: after, Limit: min(l.limit-len(all.Data), payment.MaxPageSize)})
		all.Data, all.Next = append(all.Data, page.Data...), page.Next
		if err != nil || page.Next == "" || page.Next == after || len(all.Data) >= l.limit {
			return all, err
		}
	}
}
