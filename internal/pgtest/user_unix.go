//go:build unix

package pgtest

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// serverUser is nil unless the tests run as root, which PostgreSQL refuses to be.
func serverUser() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL does not run as root: %w", err)
	}
	uid, badUID := strconv.Atoi(account.Uid)
	gid, badGID := strconv.Atoi(account.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(badUID, badGID)
}

// processAttributes sets a process group, so that the janitor outlives a Ctrl-C.
func processAttributes() (*syscall.SysProcAttr, error) {
	credential, err := serverUser()
	return &syscall.SysProcAttr{Credential: credential, Setpgid: true}, err
}

// own gives the server its directory, and the files that this package writes there.
func own(dir string) error {
	credential, err := serverUser()
	if credential == nil {
		return err
	}
	for _, name := range []string{".", "postgresql.auto.conf", "standby.signal"} {
		if err := os.Chown(filepath.Join(dir, name), int(credential.Uid), int(credential.Gid)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}
