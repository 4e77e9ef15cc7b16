//go:build !linux

package e2e

import "os/exec"

// dieWithTests can do nothing here: only Linux signals a child at its parent's death.
func dieWithTests(*exec.Cmd) {}
