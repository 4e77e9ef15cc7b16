package providertest

import (
	"context"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
)

type (
	order       = provider.Order
	observation = provider.Observation
	call        = func(context.Context, order) observation
)

// flawed is a sound adapter with one of its answers tampered with.
type flawed struct {
	*woovi.Adapter
	send, lookup func(ctx context.Context, o order, sound call) observation
	webhook      func(r *http.Request, seen []observation, err error) ([]observation, error)
	page         func(number int, page []observation, err error) (_ []observation, _ error, more bool)
	balance      func(pix.Amount, error) (pix.Amount, error)
	traits       func(*provider.Traits)
	findPix      func([]observation) []observation
	spellings    func(id string) []string
}

func (f flawed) FindPix(ctx context.Context, id pix.EndToEndID) []observation {
	if f.findPix == nil {
		return f.Adapter.FindPix(ctx, id)
	}
	return f.findPix(f.Adapter.FindPix(ctx, id))
}

func (f flawed) Spellings(kind payment.Kind, id string, key uuid.UUID) []string {
	if f.spellings == nil {
		return f.Adapter.Spellings(kind, id, key)
	}
	return f.spellings(id)
}

func (f flawed) Traits() provider.Traits {
	traits := f.Adapter.Traits()
	if f.traits != nil {
		f.traits(&traits)
	}
	return traits
}

func (f flawed) Send(ctx context.Context, o order) observation {
	if f.send == nil {
		return f.Adapter.Send(ctx, o)
	}
	return f.send(ctx, o, f.Adapter.Send)
}

func (f flawed) Lookup(ctx context.Context, o order) observation {
	if f.lookup == nil {
		return f.Adapter.Lookup(ctx, o)
	}
	return f.lookup(ctx, o, f.Adapter.Lookup)
}

func (f flawed) ReadWebhook(r *http.Request, body []byte) ([]observation, error) {
	if f.webhook == nil {
		return f.Adapter.ReadWebhook(r, body)
	}
	authentic := r.Clone(r.Context())
	authentic.Header.Set("Authorization", "sandbox")
	seen, _ := f.Adapter.ReadWebhook(authentic, body)
	_, err := f.Adapter.ReadWebhook(r, body)
	return f.webhook(r, seen, err)
}

func (f flawed) List(ctx context.Context, window provider.Window) iter.Seq2[[]observation, error] {
	return func(yield func([]observation, error) bool) {
		number, more := 0, true
		for page, err := range f.Adapter.List(ctx, window) {
			if number++; f.page != nil {
				page, err, more = f.page(number, page, err)
			}
			if !yield(page, err) || !more {
				return
			}
		}
	}
}

func (f flawed) Balance(ctx context.Context) (pix.Amount, error) {
	if f.balance == nil {
		return f.Adapter.Balance(ctx)
	}
	return f.balance(f.Adapter.Balance(ctx))
}

func calling(from, to provider.Outcome) func(context.Context, order, call) observation {
	return editing(func(seen *observation) {
		if seen.Outcome == from {
			seen.Outcome = to
		}
	})
}

func editing(edit func(*observation)) func(context.Context, order, call) observation {
	return func(ctx context.Context, o order, sound call) observation {
		seen := sound(ctx, o)
		edit(&seen)
		return seen
	}
}

func showing(from, to provider.State) func(context.Context, order, call) observation {
	return editing(func(seen *observation) {
		if seen.Record != nil && seen.Record.State == from {
			seen.Record.State = to
		}
	})
}

func ordering(edit func(*order)) func(context.Context, order, call) observation {
	return func(ctx context.Context, o order, sound call) observation {
		edit(&o)
		return sound(ctx, o)
	}
}

func hearing(edit func(*provider.Movement)) func(*http.Request, []observation, error) ([]observation, error) {
	return func(_ *http.Request, seen []observation, err error) ([]observation, error) {
		for _, item := range seen {
			for i := range item.Movements {
				edit(&item.Movements[i])
			}
		}
		return seen, err
	}
}

var wrongAdapters = []struct {
	flaw              string
	adapter           flawed
	scenario, finding string
}{
	{"calls a lost reply a refusal", flawed{send: calling(provider.Unclear, provider.Refused)}, "send/refund/lost_reply", "yet the provider took the order"},
	{"calls a late request not sent", flawed{send: calling(provider.Unclear, provider.NotSent)}, "send/refund/late_request", "yet the provider took the order"},
	{"calls a 503 a rate limit", flawed{send: calling(provider.Unclear, provider.Unavailable)}, "send/withdrawal/second_write_503_after", "yet that send was carried out"},
	{"never admits a refusal", flawed{send: calling(provider.Refused, provider.Unclear)}, "send/withdrawal/refused", "should say Refused"},
	{"makes up a key", flawed{send: ordering(func(o *order) { o.Key = uuid.New() })}, "send/withdrawal/none", "holds nothing under its key"},
	{"sends reais for centavos", flawed{send: ordering(func(o *order) { o.Amount *= 100 })}, "send/withdrawal/none", "the provider took"},
	{"retries by itself", flawed{send: func(ctx context.Context, o order, sound call) observation {
		if seen := sound(ctx, o); seen.Outcome != provider.Unclear {
			return seen
		}
		return sound(ctx, o)
	}}, "send/withdrawal/lost_request", "tried again by itself"},
	{"retries under a new key", flawed{send: func(ctx context.Context, o order, sound call) observation {
		seen := sound(ctx, o)
		if seen.Outcome == provider.Unclear {
			o.Key = uuid.New()
			sound(ctx, o)
		}
		return seen
	}}, "send/withdrawal/second_write_lost_reply", "does not account for"},
	{"echoes the order's amount", flawed{send: func(ctx context.Context, o order, sound call) observation {
		seen := sound(ctx, o)
		seen.Record.Amount = o.Amount
		return seen
	}}, "send/withdrawal/changed_replay", "it is for R$ 19,99"},
	{"takes accepted for paid", flawed{send: showing(provider.InProgress, provider.Paid)}, "send/withdrawal/late_failure", "it is pending"},
	{"takes pending for failed", flawed{lookup: showing(provider.InProgress, provider.Failed)}, "send/withdrawal/pending", "it is pending"},
	{"takes pending for a draft", flawed{lookup: showing(provider.InProgress, provider.Draft)}, "send/withdrawal/stuck", "would be sent again"},
	{"takes a draft for pending", flawed{lookup: showing(provider.Draft, provider.InProgress)}, "send/withdrawal/lost_reply", "of an order that is draft"},
	{"takes any error for an unknown key", flawed{lookup: calling(provider.Unclear, provider.NoSuchKey)}, "lookup/withdrawal/503_before", "of a key that is paid"},
	{"takes any 404 for an unknown key", flawed{lookup: calling(provider.Unclear, provider.NoSuchKey)}, "send/refund/bare_404", "not the provider's"},
	{"never knows a key to be unknown", flawed{lookup: calling(provider.NoSuchKey, provider.Unclear)}, "send/withdrawal/lost_request", "not recovered"},
	{"hides a charge's Pix", flawed{lookup: editing(func(seen *observation) { seen.Movements = nil })}, "lookup/deposit/wrong_amount", "does not show the Pix"},
	{"credits what was asked, not what came", flawed{webhook: hearing(func(m *provider.Movement) { m.Amount = orderAmount })}, "lookup/deposit/wrong_amount", "R$ 0,01 moved in"},
	{"credits money that left", flawed{webhook: hearing(func(m *provider.Movement) { m.Direction = payment.In })}, "webhook/complete", "moved out"},
	{"takes a return for a new Pix", flawed{webhook: hearing(func(m *provider.Movement) { m.Original = "" })}, "webhook/complete", "its original is"},
	{"believes any caller", flawed{webhook: func(_ *http.Request, seen []observation, _ error) ([]observation, error) {
		return seen, nil
	}}, "webhook/no_credentials", "without the provider's credentials"},
	{"drops what it cannot read", flawed{webhook: func(_ *http.Request, seen []observation, err error) ([]observation, error) {
		if len(seen) > 0 && seen[0].Outcome == provider.Unreadable {
			return nil, err
		}
		return seen, err
	}}, "webhook/malformed", "must be Unreadable"},
	{"reads one page", flawed{page: func(_ int, page []observation, err error) ([]observation, error, bool) {
		return page, err, false
	}}, "list/one_timestamp", "and missed"},
	{"hides a listing's error", flawed{page: func(_ int, page []observation, _ error) ([]observation, error, bool) {
		return page, nil, true
	}}, "list/garbage", "and missed"},
	{"reads a failed balance as zero", flawed{balance: func(balance pix.Amount, _ error) (pix.Amount, error) {
		return balance, nil
	}}, "balance/503_before", "Balance gave R$ 0,00"},
	{"claims a check that it lacks", flawed{
		traits: func(traits *provider.Traits) { traits.ChecksPayee = true },
		send:   ordering(func(o *order) { o.TaxID = "" }),
	}, "traits", "whose key it must be"},
	{"looks up its own key for a spelling", flawed{lookup: ordering(func(o *order) { o.Spelling = "" })},
		"moving_in/withdrawal/lookup", "of a key that is paid"},
	{"offers a spelling that it cannot look up", flawed{spellings: func(id string) []string { return []string{id} }},
		"moving_in/withdrawal/lookup", "so its payment would wait"},
	{"leaves out a charge's id", flawed{webhook: hearing(func(m *provider.Movement) { m.ChargeID = "" })},
		"moving_in/foreign_charge", "the id of its charge"},
	{"finds a Pix without its returns", flawed{findPix: func(seen []observation) []observation { return seen[:1] }},
		"find_pix/each_sort", "the Pix and its returns are"},
	{"takes any error for an unknown Pix", flawed{findPix: func(seen []observation) []observation {
		if seen[0].Outcome == provider.Unclear {
			seen[0].Outcome = provider.NoSuchKey
		}
		return seen
	}}, "find_pix/503_before", "FindPix said NoSuchKey"},
}

func subjectOf(flaws flawed) Subject {
	return Subject{Dialect: "woovi", New: func(url string) (provider.Adapter, error) {
		adapter := flaws
		var err error
		adapter.Adapter, err = woovi.New(woovi.Config{URL: url, AppID: "sandbox", AccountID: "sandbox", WebhookSecret: "sandbox"})
		return adapter, err
	}}
}

func scenarioNamed(t *testing.T, name string) scenario {
	t.Helper()
	for _, s := range scenarios() {
		if s.name == name {
			return s
		}
	}
	t.Fatalf("no scenario is named %s", name)
	return scenario{}
}

func TestCatchesWrongAdapters(t *testing.T) {
	for _, wrong := range wrongAdapters {
		t.Run(wrong.flaw, func(t *testing.T) {
			t.Parallel()
			s := scenarioNamed(t, wrong.scenario)
			if problems, skipped := s.play(t.Context(), subjectOf(flawed{})); len(problems) > 0 || skipped != "" {
				t.Fatalf("without the flaw: %q %s", problems, skipped)
			}
			problems, _ := s.play(t.Context(), subjectOf(wrong.adapter))
			if !strings.Contains(strings.Join(problems, "\n"), wrong.finding) {
				t.Errorf("want a finding with %q, got %q", wrong.finding, problems)
			}
		})
	}
}

// prefixed is a provider with no dialect of its own: it serves the sandbox's API under another path.
type prefixed struct{ *sandbox.Sandbox }

func (p prefixed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	http.StripPrefix("/bank", p.Sandbox).ServeHTTP(w, r)
}

func TestRunsOnAUsersOwnProviderAndSkipsWhatItLacks(t *testing.T) {
	subject := Subject{
		Dialect: "woovi",
		New: func(url string) (provider.Adapter, error) {
			full, err := subjectOf(flawed{}).New(url + "/bank")
			return struct{ provider.Adapter }{full}, err
		},
		Start: func(options sandbox.Options) (Provider, error) {
			s, err := sandbox.New(options)
			return prefixed{s}, err
		},
	}
	for name, wantSkip := range map[string]bool{"send/withdrawal/lost_reply": false, "list/garbage": true, "webhook/complete": true} {
		problems, skipped := scenarioNamed(t, name).play(t.Context(), subject)
		if len(problems) > 0 || (skipped != "") != wantSkip {
			t.Errorf("%s: problems %q, skipped %q", name, problems, skipped)
		}
	}
}
