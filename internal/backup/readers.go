package backup

import (
	"context"
	"log/slog"
	"os"
	"time"

	"golang.org/x/time/rate"
)

// SQLite cannot reuse its write-ahead log while any process holds a snapshot, and nothing but the end of that
// process takes the snapshot from it. So `verify` and `backup` sign a list beside the database, and a server ends
// one of them that would fill the disk. Neither has changed anything by then, so that is always safe.

const (
	readersSuffix = "-readers"
	// A reader that has not signed again for frozenAfter is frozen, and may hold the log until it has frozenLogBytes.
	signEvery      = 500 * time.Millisecond
	frozenAfter    = 3 * time.Second
	frozenLogBytes = 64 << 20
	// Any other may hold it until it has workingLogBytes, or the database's own size if that is more.
	workingLogBytes = 1 << 30
)

// reader is a process that has signed the list.
type reader struct {
	pid      int
	signedAt time.Time
}

// LogBytes is the size of a database's write-ahead log.
func LogBytes(database string) int64 { return sizeOf(resolve(database) + "-wal") }

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// AsLongReader runs work that holds a snapshot for long, and lets a server end this process meanwhile.
func AsLongReader(database string, work func() error) error {
	list, err := os.OpenFile(resolve(database)+readersSuffix, os.O_RDWR, 0)
	if err != nil {
		return work() // no server has made the list, or this user may only read
	}
	defer list.Close()
	sign := takeLine(list)
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for again := time.Tick(signEvery); ; sign() {
			select {
			case <-done:
				return
			case <-again:
			}
		}
	}()
	err = work()
	close(done)
	<-stopped
	return err
}

// LogWatch is a server's watch over the size of the write-ahead log.
type LogWatch struct {
	database string
	list     *os.File
	// heldFrom is the log's size when it last had no long reader. Its file shrinks slowly after an earlier one.
	heldFrom int64
}

// WatchLog makes the list of readers. Run keeps the watch.
func WatchLog(database string) (*LogWatch, error) {
	database = resolve(database)
	list, err := os.OpenFile(database+readersSuffix, os.O_CREATE|os.O_RDWR, 0o600)
	return &LogWatch{database: database, list: list}, err
}

// Close must follow the end of Run.
func (w *LogWatch) Close() error { return w.list.Close() }

// Run ends each long reader that holds the log past its bound.
func (w *LogWatch) Run(ctx context.Context, logger *slog.Logger) {
	failures := rate.Sometimes{Interval: time.Minute}
	for again := time.Tick(signEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-again:
		}
		size := LogBytes(w.database)
		for _, r := range w.overdue(size) {
			if err := end(r); err == nil {
				logger.Warn("ended a verify or backup that kept the database's log growing", "pid", r.pid, "logBytes", size)
			} else {
				failures.Do(func() {
					logger.Error("a verify or backup keeps the database's log growing; end it", "pid", r.pid, "logBytes", size, "error", err)
				})
			}
		}
	}
}

func (w *LogWatch) overdue(logBytes int64) (found []reader) {
	readers := readersOf(w.list)
	if len(readers) == 0 {
		w.heldFrom = logBytes
	}
	for _, r := range readers {
		bound := max(workingLogBytes, sizeOf(w.database))
		if time.Since(r.signedAt) > frozenAfter {
			bound = frozenLogBytes
		}
		if logBytes > max(bound, w.heldFrom) {
			found = append(found, r)
		}
	}
	return found
}
