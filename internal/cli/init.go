package cli

import (
	"cmp"
	"crypto/rand"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/internal/core"
)

//go:embed templates/*.toml
var templates embed.FS

// variable finds the environment's names in the lines of a template that are not comments.
var variable = regexp.MustCompile(`(?m)^\w+ = "\$\{(\w+)\}"`)

func initCommand(a *app) *cobra.Command {
	var kind string
	command := &cobra.Command{
		Use:     "init --kind KIND",
		Short:   "Write a commented config file for a provider",
		Long:    "Write a commented config file, aimed at the provider's test host. It never overwrites.",
		Example: `  pixonce init --kind woovi`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			path := cmp.Or(a.configFile, defaultConfigFile)
			text, err := configTemplate(kind)
			if err != nil {
				return err
			}
			if err := writeNew(path, text); err != nil {
				return err
			}
			var names []string
			for _, match := range variable.FindAllStringSubmatch(text, -1) {
				names = append(names, match[1])
			}
			return a.print(map[string]any{"file": path, "kind": kind, "environment": names}, initSteps, path, strings.Join(names, ", "))
		},
	}
	choice(command, &kind, "kind", "the provider", "lbpay", "efi", "woovi")
	require(command, "kind")
	return command
}

const initSteps = `Wrote %s. Next:
  1. Read it, and set %s in the environment.
  2. pixonce check-provider --pix-key YOUR_OWN_KEY
  3. pixonce key create --name backend --role write
  4. pixonce serve`

func configTemplate(kind string) (string, error) {
	gateway, err := templates.ReadFile("templates/gateway.toml")
	if err != nil {
		return "", err
	}
	account, err := templates.ReadFile("templates/" + kind + ".toml")
	var secret core.Secret
	rand.Read(secret[:])
	return strings.NewReplacer("# ACCOUNT\n", string(account), "ID_SECRET", hex.EncodeToString(secret[:])).Replace(string(gateway)), err
}

func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and init never overwrites; name another file with --config", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
