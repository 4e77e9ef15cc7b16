package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/inside"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

func keyCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "key", Short: "Create, list and revoke API keys"}
	command.AddCommand(keyCreateCommand(a), keyListCommand(a), keyRevokeCommand(a))
	return a.withDatabaseFlag(command)
}

func keyCreateCommand(a *app) *cobra.Command {
	var name, role string
	command := &cobra.Command{
		Use:     "create --name NAME --role ROLE",
		Short:   "Print a new API key, creating the database if need be",
		Long:    "Print a new API key, alone on standard output. Only its hash is stored, so it cannot be shown again.",
		Example: `  KEY=$(pixonce key create --name backend --role write)`,
		Args:    cobra.NoArgs,
		RunE: a.creatingDatabase(a.onDatabase(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
			secret, err := gateway.CreateKey(ctx, name, pixonce.Role(role))
			if payment.CodeOf(err) == payment.InvalidRequest {
				return usageError{err}
			} else if err != nil {
				return err
			}
			return a.print(map[string]string{"key": secret, "name": name, "role": role}, "%s", secret)
		})),
	}
	command.Flags().StringVar(&name, "name", "", "who or what holds the key")
	choice(command, &role, "role", "what the key may do", "read", "write", "admin")
	require(command, "name", "role")
	return command
}

func keyListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the API keys, without their secrets",
		Args:  cobra.NoArgs,
		RunE: a.onDatabase(func(ctx context.Context, gateway *pixonce.Gateway, _ []string) error {
			keys, err := gateway.Keys(ctx)
			if err != nil {
				return err
			}
			lines := []string{"ID\tNAME\tROLE\tCREATED\tREVOKED"}
			for _, key := range keys {
				lines = append(lines, fmt.Sprintf("%s\t%s\t%s\t%s\t%s", key.ID, key.Name, key.Role, key.CreatedAt.Format(time.RFC3339), timeOr(key.RevokedAt, "-")))
			}
			return a.print(map[string]any{"data": keys}, "%s", aligned(lines))
		}),
	}
}

func keyRevokeCommand(a *app) *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:     "revoke ID|NAME",
		Short:   "End an API key, on every node",
		Example: `  pixonce key revoke backend`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || (len(args) == 1) == (name != "") {
				return errors.New("give one key, by its id or its name")
			}
			return nil
		},
		RunE: a.onAnyFormat(func(ctx context.Context, gateway *pixonce.Gateway, args []string) error {
			return a.revokeKey(ctx, inside.Of(gateway).Keys, append(args, name)[0])
		}, func(ctx context.Context, database *store.Store, args []string) error {
			return a.revokeKey(ctx, access.New(database), append(args, name)[0])
		}),
	}
	command.Flags().StringVar(&name, "name", "", "the key's name, in place of the argument")
	return command
}

func (a *app) revokeKey(ctx context.Context, keys *access.Keyring, idOrName string) error {
	if err := keys.Revoke(ctx, idOrName); err != nil {
		return err
	}
	return a.print(map[string]string{"revoked": idOrName}, "Revoked %s.", idOrName)
}
