// Command pixonce runs and administers a gateway that makes Pix payments exactly once.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/pixonce/pixonce/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
