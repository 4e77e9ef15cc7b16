package pix_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pixonce/pixonce/pix"
)

func TestEndToEndIDIsOpaque(t *testing.T) {
	for _, text := range []string{"E9040088820210128000800123873170", "D12345678202009091000abcde123456",
		"E9040088820211328000800123873170", "e9040088820210128000800123873170", "Efa8df7c628cf43d2af424696ea0c6444", "x"} {
		if id, err := pix.ParseEndToEndID(text); err != nil || string(id) != text {
			t.Errorf("%s gives %s, %v", text, id, err)
		}
	}
	checkParser(t, pix.ParseEndToEndID, nil, map[string][]string{"1 to 64": {"", "E1 2", "E1-2", "É12", strings.Repeat("a", 65)}})
}

func TestNewEndToEndIDsAreStandardAndDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := time.Unix(rapid.Int64Range(0, 1<<33).Draw(t, "time"), 0)
		a, b := rapid.Uint64().Draw(t, "a"), rapid.Uint64().Draw(t, "b")
		first, second := pix.NewEndToEndID('E', "360305", at, a), pix.NewEndToEndID('E', "360305", at, b)
		layout := regexp.MustCompile("^E00360305" + at.UTC().Format("200601021504") + "[0-9A-Za-z]{11}$")
		if !layout.MatchString(string(first)) || (first == second) != (a == b) {
			t.Fatalf("got %s and %s", first, second)
		}
	})
}
