package console

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
)

//go:embed templates assets
var files embed.FS

// maxCasesCounted is where the count beside "Cases" stops.
const maxCasesCounted = 1000

// pages holds one language's templates by name.
type pages map[string]*template.Template

// parsePages joins each page's template to the shared ones in templates/frame.
func (c *console) parsePages(l language) pages {
	frame := must(template.New("layout.html").Funcs(c.functions(l)).ParseFS(files, "templates/frame/*.html"))
	parsed := pages{}
	for _, file := range must(fs.Glob(files, "templates/*.html")) {
		parsed[strings.TrimSuffix(path.Base(file), ".html")] = must(must(frame.Clone()).ParseFS(files, file))
	}
	return parsed
}

func (c *console) functions(l language) template.FuncMap {
	return template.FuncMap{
		"say": l.say, "term": l.term, "count": l.count, "standing": l.standing, "progress": l.progress, "objection": l.objection,
		"relay":    func(message string) string { return capitalised(l.relay(message)) },
		"dayMonth": l.dayMonth, "date": l.date, "day": l.day, "minute": l.minute, "second": l.second, "clock": clock, "age": l.age,
		"number": number, "int64": func(n int) int64 { return int64(n) }, "isWallet": payment.IsWallet,
		"partyOf": partyOf, "maskParty": maskParty, "maskText": maskText, "maskAbout": maskAbout,
		"maskMetadata": maskMetadata, "maskReason": maskReason,
		"operationPath": c.operationPath, "amountAtStake": amountAtStake, "verdict": l.verdict, "asset": assetPath,
	}
}

// page is what a handler asks to have shown.
type page struct {
	name, section, title string
	// refused, if set, is shown above the page and gives it its status.
	refused error
	// address is where the page can be had again, if that is not where it was asked for.
	address string
	data    any
}

// view is what a template is given.
type view struct {
	Title, Section, Language string
	// Done reports an action that succeeded, and Problem one that did not.
	Done, Problem string
	Who           access.Principal
	CSRF          string
	Gateway       core.Gateway
	OpenCases     string
	Sandbox       bool
	Data          any

	address *url.URL
}

func (c *console) render(v *visit, p page) error {
	shown := view{Title: p.title, Section: p.section, Language: languageTags[v.language], Who: v.who, Sandbox: c.Sandbox != nil, Data: p.data}
	if shown.address = v.URL; v.Method != http.MethodGet {
		shown.address = &url.URL{Path: cmp.Or(p.address, Root+"/")}
	}
	if done := "done." + v.query("done"); known(done) {
		shown.Done = strings.TrimSpace(v.say(done) + " " + v.released())
	}
	status := http.StatusOK
	if p.refused != nil {
		status, shown.Problem = c.explain(v, p.refused)
		shown.Problem = capitalised(shown.Problem)
	}
	if v.token != "" {
		if err := c.fillFrame(v, &shown); err != nil {
			return err
		}
	}
	// A page is sent whole or not at all.
	var body bytes.Buffer
	if err := c.pages[v.language][p.name].Execute(&body, shown); err != nil {
		return err
	}
	_ = http.NewResponseController(v.w).SetWriteDeadline(time.Now().Add(patience)) // a handler may have lifted it
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = body.WriteTo(v.w)
	return nil
}

// fillFrame adds what every page shows to someone who has signed in.
func (c *console) fillFrame(v *visit, shown *view) (err error) {
	shown.CSRF = v.token.csrf()
	if shown.Gateway, err = c.store.Gateway(v.Context()); err != nil {
		return err
	}
	open, err := c.store.OpenCasesUpTo(v.Context(), maxCasesCounted)
	if open == maxCasesCounted {
		shown.OpenCases = number(open-1) + "+"
	} else if open > 0 {
		shown.OpenCases = number(open)
	}
	return err
}

// Admin and Writer say what the visitor's role allows. Routes check it again.
func (v view) Admin() bool  { return v.Who.Role.Allows(access.Admin) }
func (v view) Writer() bool { return v.Who.Role.Allows(access.Write) }

// Sections lists the parts of the console that the visitor may open.
func (v view) Sections() []string {
	sections := []string{"operations", "cases", "batches", "wallets", "reconciliations"}
	if v.Admin() {
		sections = append(sections, "audit")
	}
	if v.Sandbox {
		sections = append(sections, "sandbox")
	}
	return sections
}

// Cursor is where this page of a list starts.
func (v view) Cursor() string { return v.address.Query().Get("after") }

// Here is this page's address.
func (v view) Here() string { return v.After(v.Cursor()) }

// At reports whether this is the page at a path, whatever its query.
func (v view) At(path string) bool { return v.address.Path == path }

// After is the address of this list from a cursor on.
func (v view) After(cursor string) string { return v.link(v.address.Path, cursor) }

// Export is the address of this whole list as CSV.
func (v view) Export() string { return v.link(v.address.Path+".csv", "") }

func (v view) link(path, cursor string) string {
	query := v.address.Query()
	query.Del("done")
	query.Del("released")
	if query.Del("after"); cursor != "" {
		query.Set("after", cursor)
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// pager links a page of a list to the next and the first.
type pager struct{ First, Next string }

// Pager takes the next page's cursor, which is empty on the last.
func (v view) Pager(next string) (p pager) {
	if v.Cursor() != "" {
		p.First = v.After("")
	}
	if next != "" {
		p.Next = v.After(next)
	}
	return p
}
