package console

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// phrase recognises a message of another package. Each "%s" of its English stands for any text.
type phrase struct {
	key     string
	pattern *regexp.Regexp
}

// phrases are the catalogue's section "relayed", the most exact first.
var phrases = sync.OnceValue(func() (found []phrase) {
	for key, pair := range catalogue() {
		if strings.HasPrefix(key, "relayed.") {
			pattern := strings.ReplaceAll(regexp.QuoteMeta(pair[english]), "%s", "(.+?)")
			found = append(found, phrase{key, regexp.MustCompile("^" + pattern + "$")})
		}
	}
	slices.SortFunc(found, func(a, b phrase) int {
		return cmp.Or(len(b.pattern.String())-len(a.pattern.String()), strings.Compare(a.key, b.key))
	})
	return found
})

func isRelayed(message string) bool {
	return slices.ContainsFunc(phrases(), func(p phrase) bool { return p.pattern.MatchString(message) })
}

// relay gives another package's message, which is English, in this language. It may be several
// phrases within one another, such as a field's name before a cause. What is not known stays as it is.
func (l language) relay(message string) string {
	if l == english {
		return message
	}
	for _, p := range phrases() {
		if parts := p.pattern.FindStringSubmatch(message); parts != nil {
			var args []any
			for _, part := range parts[1:] {
				args = append(args, l.relay(part))
			}
			return l.say(p.key, args...)
		}
	}
	return message
}
