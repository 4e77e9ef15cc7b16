//go:build !unix

package backup

import (
	"errors"
	"os"
)

// Here the system does not say which process holds a lock, so no reader is listed.

func takeLine(*os.File) (sign func()) { return func() {} }

func readersOf(*os.File) []reader { return nil }

func end(reader) error { return errors.ErrUnsupported }
