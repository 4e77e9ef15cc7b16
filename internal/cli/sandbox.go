package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/sandbox"
	sandboxaudit "github.com/pixonce/pixonce/sandbox/audit"
)

const (
	sandboxAddress = "127.0.0.1:9090"
	sandboxTimeout = 30 * time.Second
)

func sandboxCommand(a *app) *cobra.Command {
	options := sandbox.Options{Dialect: "lbpay"}
	var address string
	command := &cobra.Command{
		Use:   "sandbox",
		Short: "Run a provider that fails on demand, to test any Pix integration",
		Long: `Run a provider that keeps its own books and fails on demand. Its controls are under /_sandbox.
Each of its credentials is "sandbox" by default.`,
		Example: `  pixonce sandbox --dialect lbpay --webhook http://127.0.0.1:8080/webhooks/main
  curl 127.0.0.1:9090/_sandbox/faults -d '{"next": ["lost_reply"]}'
  pixonce sandbox audit`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.runSandbox(command.Context(), address, options)
		},
	}
	flags := command.Flags()
	choice(command, &options.Dialect, "dialect", "the provider whose API it speaks", sandbox.Dialects()...)
	flags.StringVar(&address, "listen", sandboxAddress, "listen on `ADDR`; port 0 takes a free one")
	flags.StringVar(&options.Webhook, "webhook", "", "call this `URL` back, until the client registers another")
	flags.StringVar(&options.BooksFile, "books", "", "keep the books in `FILE`, so that they outlive a restart")
	flags.StringVar(&options.ClientID, "client-id", "sandbox", "the client id; for woovi, the account's id")
	flags.StringVar(&options.ClientSecret, "client-secret", "sandbox", "the client secret; for woovi, the AppID")
	flags.BoolVar(&options.RemoteControl, "remote-control", false, "open /_sandbox, which has no authentication, to callers beyond loopback")
	command.AddCommand(sandboxAuditCommand(a))
	return command
}

func (a *app) runSandbox(ctx context.Context, address string, options sandbox.Options) error {
	if options.Webhook != "" && !isWebURL(options.Webhook) {
		return usagef("--webhook must start with http:// or https://, and name a host")
	}
	listener, err := listen(ctx, address)
	if err != nil {
		return err
	}
	defer listener.Close()
	provider, err := sandbox.New(options)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: provider, ReadTimeout: sandboxTimeout, ReadHeaderTimeout: sandboxTimeout}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	hello := greeting{URL: urlOf(listener, false), Address: listener.Addr().String()}
	if err = a.print(hello, "The sandbox speaks %s on %s, and its controls are under /_sandbox.", options.Dialect, hello.URL); err == nil {
		err = server.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, provider.Close())
}

func isWebURL(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

func sandboxAuditCommand(a *app) *cobra.Command {
	var address string
	command := &cobra.Command{
		Use:     "audit",
		Short:   "Print where a running sandbox's client broke the rules; exit 1 on findings",
		Example: `  pixonce sandbox audit --url http://127.0.0.1:9090`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if !isWebURL(address) {
				return usagef("--url must look like http://%s", sandboxAddress)
			}
			report, err := fetchAudit(command.Context(), address)
			if err != nil {
				return fmt.Errorf("reading the sandbox's audit: %w", err)
			}
			if err := a.print(report, "%s", report); err != nil || len(report.Findings) == 0 {
				return err
			}
			return errFound
		},
	}
	command.Flags().StringVar(&address, "url", "http://"+sandboxAddress, "the sandbox's `URL`")
	return command
}

func fetchAudit(ctx context.Context, address string) (report sandboxaudit.Report, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(address, "/")+"/_sandbox/audit", nil)
	if err != nil {
		return report, err
	}
	reply, err := (&http.Client{Timeout: sandboxTimeout}).Do(request)
	if err != nil {
		return report, err
	}
	defer reply.Body.Close()
	// Some other server's 200 must not pass for a clean audit.
	if json.NewDecoder(reply.Body).Decode(&report) != nil || reply.StatusCode != http.StatusOK || report.Findings == nil {
		return report, fmt.Errorf("the answer (%s) holds none; check --url, and from another machine start the sandbox with --remote-control", reply.Status)
	}
	return report, nil
}
