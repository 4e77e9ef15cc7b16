package console

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/pelletier/go-toml/v2"
	tags "golang.org/x/text/language"
)

// language is a position in each of the catalogue's pairs.
type language int

const (
	english language = iota
	portuguese
)

const languageCookie = "pixonce_language"

var (
	languageTags = [...]string{english: "en", portuguese: "pt-BR"}
	spoken       = tags.NewMatcher([]tags.Tag{english: tags.English, portuguese: tags.BrazilianPortuguese})
)

//go:embed messages/*.toml
var messageFiles embed.FS

// catalogue holds every message under "section.name", in English and in Portuguese.
var catalogue = sync.OnceValue(func() map[string][2]string {
	messages := map[string][2]string{}
	for _, name := range must(fs.Glob(messageFiles, "messages/*.toml")) {
		var sections map[string]map[string][2]string
		if err := toml.Unmarshal(must(messageFiles.ReadFile(name)), &sections); err != nil {
			panic(fmt.Errorf("%s: %w", name, err))
		}
		for section, pairs := range sections {
			for key, pair := range pairs {
				messages[section+"."+key] = pair
			}
		}
	}
	return messages
})

// must is for what is embedded, and so cannot fail once it has been tested.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func known(key string) bool {
	_, ok := catalogue()[key]
	return ok
}

// say gives a message with its arguments filled in.
func (l language) say(key string, args ...any) string {
	pair, ok := catalogue()[key]
	if !ok {
		return key
	}
	return fmt.Sprintf(pair[l], args...)
}

// term gives the message for one value of a type, such as a status. A value from a newer node is shown as it is.
func (l language) term(section string, value any) string {
	if key := fmt.Sprint(section, ".", value); known(key) {
		return l.say(key)
	}
	return fmt.Sprint(value)
}

func languageOf(r *http.Request) language {
	var chosen string
	if cookie, err := r.Cookie(languageCookie); err == nil {
		chosen = cookie.Value
	}
	_, index := tags.MatchStrings(spoken, chosen, r.Header.Get("Accept-Language"))
	return language(index)
}

func (c *console) chooseLanguage(v *visit) error {
	const year = 365 * 24 * time.Hour
	_, index := tags.MatchStrings(spoken, v.PathValue("language"))
	v.setCookie(languageCookie, languageTags[index], year)
	return v.goTo(withinConsole(v.query("next")))
}
