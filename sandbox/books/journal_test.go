package books_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

var standardID = regexp.MustCompile(`^[ED]\d{20}[0-9A-Za-z]{11}$`)

// trade makes one call at random. Most keys collide, so that many calls are refused.
func trade(b *books.Books, random *rand.Rand) {
	key, amount := strconv.Itoa(random.IntN(25)), pix.Amount(1+random.IntN(50))
	kind := []books.Kind{books.Payout, books.Charge, books.Refund}[random.IntN(3)]
	var original pix.EndToEndID
	if all := b.Movements(0); len(all) > 0 {
		original = all[random.IntN(len(all))].EndToEndID
	}
	switch course := books.Course(random.IntN(6)); random.IntN(12) {
	case 0:
		_, _ = b.Settle(kind, key)
	case 1:
		_, _ = b.Fail(kind, key, "")
	case 2:
		_, _ = b.Approve(kind, key, course)
	case 3, 4:
		_, _ = b.PayCharge(key, books.Payment{})
	case 5:
		_, _ = b.Return(original, amount)
	case 6:
		_ = b.MarkDelivered(int(amount))
	default:
		order := books.Order{Kind: kind, Key: key, Amount: amount, PixKey: "ana@example.com", ExpiresIn: time.Minute}
		if kind == books.Refund {
			order.Original = original
		}
		_, _ = b.Place(order, course)
	}
}

func snapshot(b *books.Books) []any {
	all := []any{b.Movements(0), b.Notices(0), b.Pending(), b.Balance(), b.Available()}
	for _, kind := range []books.Kind{books.Payout, books.Charge, books.Refund} {
		records, _ := b.ListRecords(kind, books.Query{})
		all = append(all, records)
	}
	return all
}

func TestRestartsChangeNothing(t *testing.T) {
	for seed := range uint64(10) {
		now := start
		options := books.Options{Now: func() time.Time { return now }, Opening: 500}
		path := filepath.Join(t.TempDir(), "books")
		steady, restarted := books.New(options), must(books.Open(path, options))
		left, right := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 0))
		for step := range 400 {
			now = now.Add(time.Second)
			trade(steady, left)
			trade(restarted, right)
			if step%50 == 0 {
				is(t, restarted.Close(), nil)
				restarted = must(books.Open(path, options))
			}
		}
		if !reflect.DeepEqual(snapshot(steady), snapshot(restarted)) {
			t.Fatalf("seed %d: the restarted books differ", seed)
		}
		is(t, restarted.Close(), nil)
		checkMoney(t, steady)
	}
}

func checkMoney(t *testing.T, b *books.Books) {
	t.Helper()
	balance, seen := pix.Amount(500), map[pix.EndToEndID]bool{}
	for _, m := range b.Movements(0) {
		left := m.Amount
		for _, part := range b.Returns(m.EndToEndID) {
			left -= part.Amount
		}
		if left < 0 || seen[m.EndToEndID] || !standardID.MatchString(string(m.EndToEndID)) {
			t.Errorf("over-returned, repeated or malformed: %+v", m)
		}
		balance, seen[m.EndToEndID] = balance+m.Signed(), true
	}
	equal(t, b.Balance(), balance)
	equal(t, len(seen) > 20, true)
}

func TestAJournalCutAnywhereOpens(t *testing.T) {
	path := filepath.Join(t.TempDir(), "books")
	b := must(books.Open(path, books.Options{}))
	must(b.TopUp(1))
	must(b.TopUp(2))
	is(t, b.Close(), nil)
	whole := must(os.ReadFile(path))
	for size := range len(whole) + 1 {
		is(t, os.WriteFile(path, whole[:size], 0o600), nil)
		b = must(books.Open(path, books.Options{}))
		must(b.TopUp(3))
		is(t, b.Close(), nil)
		b = must(books.Open(path, books.Options{}))
		equal(t, len(b.Movements(0)), max(strings.Count(string(whole[:size]), "\n"), 1))
		is(t, b.Close(), nil)
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	const header = `{"pixonceSandboxBooks":1}` + "\n"
	for text, want := range map[string]string{
		"my notes":                         "holds something else",
		header + "oops\n":                  "line 2",
		header + `{"delivered":7}` + "\nx": "out of sequence",
	} {
		path := filepath.Join(t.TempDir(), "books")
		is(t, os.WriteFile(path, []byte(text), 0o600), nil)
		if _, err := books.Open(path, books.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
		equal(t, string(must(os.ReadFile(path))), text)
	}
}

func TestOneFileServesOneSandboxUnderAnyName(t *testing.T) {
	path, link := filepath.Join(t.TempDir(), "books"), filepath.Join(t.TempDir(), "link")
	first := must(books.Open(path, books.Options{}))
	is(t, os.Symlink(path, link), nil)
	for _, name := range []string{path, link} {
		if _, err := books.Open(name, books.Options{}); err == nil || !strings.Contains(err.Error(), "another sandbox") {
			t.Errorf("%s: %v", name, err)
		}
		must(first.TopUp(1))
	}
	is(t, first.Close(), nil)
	second := must(books.Open(link, books.Options{}))
	equal(t, len(second.Movements(0)), 2)
	is(t, second.Close(), nil)
}

func TestWhatCannotBeJournalledDoesNotHappen(t *testing.T) {
	b := must(books.Open(filepath.Join(t.TempDir(), "books"), books.Options{}))
	is(t, b.Close(), nil)
	is(t, errOf(b.Place(payout("k", 1), books.Pay)), os.ErrClosed)
	equal(t, len(b.Movements(0)), 0)
}
