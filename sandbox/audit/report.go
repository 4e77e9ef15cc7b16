package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pixonce/pixonce/sandbox/books"
)

// MaxFindingsPerRule bounds a report. One bug tends to touch every key.
const MaxFindingsPerRule = 100

// Finding is one breach of a rule.
type Finding struct {
	// Rule is the number of the rule, from 1 to 7.
	Rule    int      `json:"rule"`
	Message string   `json:"message"`
	Keys    []string `json:"keys"`
	// Certain is false when a correct client could have sent the same requests.
	Certain  bool      `json:"certain"`
	Requests []Request `json:"requests"`
}

// Report is the body of GET /_sandbox/audit.
type Report struct {
	Findings []Finding `json:"findings"`
	// Omitted counts the findings past MaxFindingsPerRule.
	Omitted int `json:"omitted"`
	// Keys counts the keys written, and Unclear those that had a write with no clear answer. With no
	// such key, rules 1 and 6 have not been put to the test.
	Keys    int `json:"keys"`
	Unclear int `json:"unclear"`
	// ClearedByWebhook counts the unclear keys of which the client learned only by a webhook. A client
	// that paid those again under a new key looks like one that had a second payment to make.
	ClearedByWebhook int `json:"clearedByWebhook"`
}

// Report judges what the client has done so far, in order of rule and then of first request.
func (l *Log) Report(ledger Ledger) Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	report := Report{Findings: []Finding{}, Keys: len(l.all)}
	for _, t := range l.all {
		if t.doubted {
			report.Unclear++
		}
		if t.doubted && t.shown && !t.fetched {
			report.ClearedByWebhook++
		}
	}
	for _, check := range checks {
		room := MaxFindingsPerRule
		for _, t := range l.all {
			switch s := check.run(t, ledger); {
			case s.message == "":
			case room == 0:
				report.Omitted++
			default:
				room--
				report.Findings = append(report.Findings, t.finding(check.rule, s))
			}
		}
	}
	return report
}

func (t *trail) finding(rule int, s suspicion) Finding {
	f := Finding{Rule: rule, Message: s.message, Certain: s.certain, Keys: []string{t.order.Key}}
	for _, request := range t.requests {
		f.Requests = append(f.Requests, *request)
	}
	if s.evidence != nil && !slices.Contains(t.requests, s.evidence) {
		f.Requests = append(f.Requests, *s.evidence)
		if s.evidence.Key != t.order.Key {
			f.Keys = append(f.Keys, s.evidence.Key)
		}
	}
	slices.SortStableFunc(f.Requests, func(a, b Request) int { return a.At.Compare(b.At) })
	return f
}

func describe(o books.Order) string {
	text := fmt.Sprintf("%s of %s", o.Kind, o.Amount)
	for _, part := range [][2]string{
		{" to ", o.PixKey}, {" from ", string(o.Original)}, {", tax id ", o.TaxID}, {": ", o.Description},
	} {
		if part[1] != "" {
			text += fmt.Sprintf("%s%.140s", part[0], part[1])
		}
	}
	return text
}

// String writes the report for a terminal. The client's own text is quoted.
func (r Report) String() string {
	var text strings.Builder
	for _, f := range r.Findings {
		certainty := "suspected"
		if f.Certain {
			certainty = "certain"
		}
		fmt.Fprintf(&text, "Rule %d, %s. %s\n", f.Rule, certainty, f.Message)
		for _, request := range f.Requests {
			fmt.Fprintf(&text, "  %s\n", request)
		}
		text.WriteString("\n")
	}
	fmt.Fprintf(&text, "Findings: %d. Keys seen: %d, of which %d had an unclear outcome.\n",
		len(r.Findings)+r.Omitted, r.Keys, r.Unclear)
	if r.Omitted > 0 {
		fmt.Fprintf(&text, "Only the first %d findings of each rule are shown.\n", MaxFindingsPerRule)
	}
	if r.Unclear == 0 {
		text.WriteString("Rules 1 and 6 were not tested: inject a fault such as lost_reply.\n")
	}
	if r.ClearedByWebhook > 0 {
		fmt.Fprintf(&text, "Rules 1 and 6 were not tested on the %d that a webhook cleared up: set the rate of missing_webhook to 1.\n",
			r.ClearedByWebhook)
	}
	return text.String()
}

// String writes the request on one line.
func (r Request) String() string {
	text := fmt.Sprintf("%s %s key %q", r.At.Format("15:04:05.000"), r.Call, r.Key)
	if r.Content != "" {
		text += fmt.Sprintf(" %q", r.Content)
	}
	if r.Status == 0 {
		text += " -> no reply"
	} else {
		text += fmt.Sprintf(" -> %d", r.Status)
	}
	if r.Fault != "" {
		text += " (" + r.Fault + ")"
	}
	return text
}
