package upgrade

import (
	"os/exec"
	"syscall"
)

// dieWithTests leaves no server behind when the tests time out or are killed, and run no cleanup.
func dieWithTests(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
