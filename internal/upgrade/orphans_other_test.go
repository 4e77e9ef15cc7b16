//go:build !linux

package upgrade

import "os/exec"

// dieWithTests can do nothing here: only Linux signals a child at its parent's death.
func dieWithTests(*exec.Cmd) {}
