package backup

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
	"github.com/pixonce/pixonce/payment"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// trading is an open database, in a folder whose name needs escaping.
type trading struct {
	*engine.Engine
	path  string
	count int
}

func trade(t *testing.T) *trading {
	folder := filepath.Join(t.TempDir(), "a b?#%'é")
	check(t, os.Mkdir(folder, 0o700))
	path := filepath.Join(folder, "pixonce.db")
	s, err := store.Open(t.Context(), path, store.Options{})
	check(t, err)
	db := &trading{Engine: engine.Start(engine.Config{Store: s}), path: path}
	t.Cleanup(db.close)
	check(t, db.transfer(t))
	return db
}

func (db *trading) close() {
	db.Close()
	db.Store().Close()
}

func (db *trading) transfer(t *testing.T) error {
	db.count++
	_, err := db.Transfer(t.Context(), payment.TransferRequest{ExternalID: fmt.Sprint("t", db.count), From: payment.Business, To: "ana", Amount: 1})
	return err
}

// inspect requires sound books.
func inspect(t *testing.T, path string) core.Gateway {
	t.Helper()
	s, err := store.Open(t.Context(), path, store.Options{ReadOnly: true})
	check(t, err)
	defer s.Close()
	if verdict, err := s.Verify(t.Context()); err != nil || len(verdict.Violations) > 0 {
		t.Fatal(verdict, err)
	}
	gateway, err := s.Gateway(t.Context())
	check(t, err)
	return gateway
}

func TestCopiesAreConsistentUnderWrites(t *testing.T) {
	db := trade(t)
	stop, stopped := make(chan struct{}), make(chan error)
	go func() {
		for {
			select {
			case <-stop:
				stopped <- nil
				return
			default:
				if err := db.transfer(t); err != nil {
					stopped <- err
					return
				}
			}
		}
	}()
	for i := range 5 {
		file := fmt.Sprint(db.path, ".", i)
		before := inspect(t, db.path).LastOperation
		check(t, Copy(t.Context(), db.path, file))
		if got := inspect(t, file).LastOperation; got < before {
			t.Errorf("the copy has %d operations, of %d", got, before)
		}
	}
	close(stop)
	check(t, <-stopped)
}

func TestABadBackupChangesNothing(t *testing.T) {
	db := trade(t)
	file := db.path + ".backup"
	check(t, Copy(t.Context(), db.path, file))
	db.close()
	good, err := os.ReadFile(file)
	check(t, err)
	scrambled := bytes.Clone(good)
	copy(scrambled[len(good)/2:], bytes.Repeat([]byte{0xff}, 8192))
	for name, content := range map[string][]byte{"empty": nil, "text": []byte("SELECT 1"), "cut short": good[:len(good)/2], "scrambled": scrambled} {
		check(t, os.WriteFile(file, content, 0o600))
		if _, err := Restore(t.Context(), db.path, file); err == nil || !strings.Contains(err.Error(), "nothing has changed") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := Restore(t.Context(), db.path, db.path); err == nil {
		t.Error("the database was restored over itself")
	}
	if left, _ := os.ReadDir(filepath.Dir(file)); inspect(t, db.path).Recovering || len(left) != 4 {
		t.Errorf("the folder has %v", left)
	}
}

func TestACrashAtEachStepOfTheSwap(t *testing.T) {
	journals := []string{"", "-wal", "-shm"}
	for moved := range len(journals) + 1 {
		db := trade(t)
		file, crashed := db.path+".backup", filepath.Join(t.TempDir(), "pixonce.db")
		check(t, Copy(t.Context(), db.path, file))
		check(t, db.transfer(t))
		for _, suffix := range journals { // as kill -9 leaves them, with every commit still in the journal
			check(t, copyFile(db.path+suffix, crashed+suffix))
		}
		check(t, copyFile(file, crashed+restoringSuffix))
		waiting, err := os.Stat(crashed + restoringSuffix)
		check(t, err)
		kept := keptName(crashed, waiting.ModTime())
		for _, suffix := range journals[:moved] {
			check(t, os.Rename(crashed+suffix, kept+suffix))
		}

		if _, err := Hold(crashed); err == nil || !strings.Contains(err.Error(), "interrupted") {
			t.Errorf("after %d moves, Hold gave %v", moved, err)
		}
		done, err := Restore(t.Context(), crashed, file)
		check(t, err)
		if now := inspect(t, crashed); !now.Recovering || now.LastOperation != 1 || done.Kept != kept || inspect(t, kept).LastOperation != 2 {
			t.Errorf("after %d moves: %+v, %+v", moved, done, now)
		}
		hold, err := Hold(crashed)
		check(t, err)
		check(t, hold.Close())
	}
}

func TestALinkedDatabaseIsLockedAndRestoredWhereItLies(t *testing.T) {
	db := trade(t)
	file, link := db.path+".backup", filepath.Join(t.TempDir(), "link.db")
	check(t, errors.Join(Copy(t.Context(), db.path, file), os.Symlink(db.path, link)))
	db.close()
	hold, err := Hold(db.path)
	check(t, err)
	if _, err := Restore(t.Context(), link, file); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("beside a holder: %v", err)
	}
	check(t, errors.Join(hold.Close(), os.Remove(db.path)))
	_, err = Restore(t.Context(), link, file)
	if check(t, err); !inspect(t, db.path).Recovering {
		t.Error("the link's target is not in recovery")
	}
}
