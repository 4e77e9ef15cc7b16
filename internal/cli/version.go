package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce"
)

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			version, platform := pixonce.Version(), runtime.GOOS+"/"+runtime.GOARCH
			return a.print(map[string]string{"version": version, "go": runtime.Version(), "platform": platform},
				"pixonce %s (%s, %s)", version, runtime.Version(), platform)
		},
	}
}
