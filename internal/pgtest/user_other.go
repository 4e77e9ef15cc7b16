//go:build !unix

package pgtest

import "syscall"

func processAttributes() (*syscall.SysProcAttr, error) { return nil, ErrNoPrograms }

func own(string) error { return nil }
