package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/internal/batch"
)

// readResult gives a result file and its rows, or nil if there is no such file.
func readResult(path string) (data []byte, told []batch.ToldRow, err error) {
	data, err = os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	if told, err = batch.ReadResult(data); err != nil {
		// Not wrapped: with its code it would exit as a mistake in the command line.
		return nil, nil, fmt.Errorf("%s is in the way (%s); mend it, or name another with --result", path, err.Error())
	}
	return data, told, nil
}

// saveResult replaces only an earlier result that the new one bears out. After a restore, the old
// file may be the only record of which rows had failed.
func saveResult(ctx context.Context, gateway *client.Client, name, path string) error {
	_, before, err := readResult(path)
	if err != nil {
		return err
	}
	data, err := gateway.BatchResult(ctx, name)
	if err != nil {
		return err
	}
	now, err := batch.ReadResult(data)
	if err != nil {
		return fmt.Errorf("the gateway's answer was not saved: %w", err)
	}
	stillUnpaid := map[string]bool{}
	for _, row := range now {
		stillUnpaid[row.ExternalID] = row.Unpaid()
	}
	if slices.ContainsFunc(before, func(row batch.ToldRow) bool { return row.Unpaid() && !stillUnpaid[row.ExternalID] }) {
		return fmt.Errorf("%s has unpaid rows that the new result does not, so it was kept; name another file with --result", path)
	}
	return replaceFile(path, data)
}

// replaceFile never leaves half a file, and lets only its owner read it.
func replaceFile(path string, data []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".pixonce-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
