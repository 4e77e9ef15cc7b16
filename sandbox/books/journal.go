package books

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// header tells a journal from any other file, which must never be cut or added to.
const header = `{"pixonceSandboxBooks":1}` + "\n"

// journal is a file of changes, one JSON line each. It is not synced: it outlives the process,
// kill -9 included, and may lose its tail to a power cut.
type journal struct {
	file *os.File
	lock *flock.Flock
	// failed stops all writing, since a line after a half-written one could not be read back.
	failed error
}

// Open loads the books in a journal file, creating it if need be, and appends every change to it.
// The options are not stored. It refuses a file that other books have open.
func Open(path string, options Options) (*Books, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the sandbox's books: %w", err)
	}
	lock, err := lockBeside(path)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the sandbox's books in %s: %w", path, err), file.Close())
	}
	b := New(options)
	if err := b.replay(file); err != nil {
		return nil, errors.Join(fmt.Errorf("read the sandbox's books in %s: %w", path, err), file.Close(), lock.Close())
	}
	b.journal = &journal{file: file, lock: lock}
	return b, nil
}

// lockBeside locks a file of its own, since on Windows a lock on the journal would bar our own reads.
func lockBeside(path string) (*flock.Flock, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	if held, err := lock.TryLock(); !held {
		return nil, cmp.Or(err, errors.New("another sandbox is using them; stop it, or give this one another file"))
	}
	return lock, nil
}

func (b *Books) replay(file *os.File) error {
	reader := bufio.NewReader(file)
	start := make([]byte, len(header))
	size, err := io.ReadFull(reader, start)
	if !strings.HasPrefix(header, string(start[:size])) {
		return errors.New("the file holds something else")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		_, err = file.WriteString(header[size:])
		return err
	}
	for number := 2; err == nil; number++ {
		var line []byte
		if line, err = reader.ReadBytes('\n'); err == nil {
			if err := b.replayLine(line); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
			size += len(line)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	// A last line with no end was cut by a crash, before its change was applied or answered.
	return os.Truncate(file.Name(), int64(size))
}

func (b *Books) replayLine(line []byte) error {
	var c change
	if err := json.Unmarshal(line, &c); err != nil {
		return err
	}
	if c.Record.ID < 0 || c.Record.ID > len(b.records)+1 || c.Delivered < 0 || c.Delivered > len(b.notices) ||
		(c.Movement.ID != 0 && c.Movement.ID != len(b.movements)+1) {
		return errors.New("the change is out of sequence")
	}
	if at := cmp.Or(c.Movement.At, c.Record.ClosedAt, c.Record.CreatedAt); at.After(b.now) {
		b.now = at
	}
	b.apply(c)
	return nil
}

func (j *journal) append(c change) error {
	if j.failed != nil {
		return j.failed
	}
	line, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if _, err := j.file.Write(append(line, '\n')); err != nil {
		j.failed = fmt.Errorf("write the sandbox's books: %w", err)
	}
	return j.failed
}

// Close closes the journal, if there is one. The books can still be read.
func (b *Books) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.journal == nil {
		return nil
	}
	return errors.Join(b.journal.file.Close(), b.journal.lock.Close())
}
