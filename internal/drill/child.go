package drill

import (
	"io"
	"os"
	"os/exec"
)

// childVariable gives a child its database, and so marks a process that a drill started.
const childVariable = "PIXONCE_DRILL_DATABASE"

// startChild starts a process whose standard input is a pipe that only the drill holds open.
func startChild(command *exec.Cmd) error {
	if _, err := command.StdinPipe(); err != nil {
		return err
	}
	return command.Start()
}

// Tether ends this process with the drill that started it, if one did. On any system, that pipe
// closes when the drill ends, even by kill -9.
func Tether(stdin io.Reader) {
	if os.Getenv(childVariable) != "" {
		go func() {
			_, _ = io.Copy(io.Discard, stdin)
			os.Exit(1)
		}()
	}
}
