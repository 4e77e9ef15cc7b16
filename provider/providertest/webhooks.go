package providertest

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

func webhookScenarios() []scenario {
	return []scenario{
		{name: "webhook/complete", run: hearEverything},
		{name: "webhook/no_credentials", run: hearStrangers},
		{name: "webhook/malformed", run: hearMalformed},
		{name: "webhook/altered", run: hearAltered},
	}
}

// hear moves money of every sort, and gives the webhooks that told of it.
func (b *bench) hear() (provider.WebhookReader, []delivery) {
	reader, ok := b.adapter.(provider.WebhookReader)
	b.skipUnless(ok, "webhooks")
	b.moveMoney()
	b.must("delivering the webhooks", b.provider.Flush(b.ctx))
	b.mu.Lock()
	defer b.mu.Unlock()
	return reader, slices.Clone(b.deliveries)
}

// hearEverything asks only for what settles an order: some providers keep quiet about other money.
func hearEverything(b *bench) {
	_, deliveries := b.hear()
	var items []provider.Observation
	for _, d := range deliveries {
		items = append(items, d.seen...)
	}
	told := reported(items)
	for _, moved := range b.books.Movements(0) {
		key := keyOf(moved.Key)
		mentioned := slices.ContainsFunc(items, func(seen provider.Observation) bool {
			return seen.Outcome == provider.Mentioned && (seen.Key == key || moved.Type == books.ReturnSent)
		})
		if key != uuid.Nil && !told[moved.EndToEndID] && !mentioned {
			b.failf("no webhook was read as telling of %s (%s of %s)", moved.EndToEndID, moved.Type, moved.Amount)
		}
	}
}

func proves(seen provider.Observation) bool { return seen.Outcome != provider.Mentioned }

// hearStrangers repeats each webhook with its credentials left out, and with wrong ones.
func hearStrangers(b *bench) {
	reader, deliveries := b.hear()
	for _, d := range deliveries {
		bare := httptest.NewRequestWithContext(b.ctx, http.MethodPost, "/webhooks/main", bytes.NewReader(d.body))
		wrong := bare.Clone(b.ctx)
		for name := range d.request.Header {
			wrong.Header.Set(name, "wrong")
		}
		query := d.request.URL.Query()
		for name := range query {
			query.Set(name, "wrong")
		}
		wrong.URL.RawQuery = query.Encode()
		for _, request := range []*http.Request{bare, wrong} {
			seen, err := reader.ReadWebhook(request, d.body)
			if slices.ContainsFunc(seen, proves) || (err != nil && !errors.Is(err, provider.ErrUnauthenticated)) {
				b.stopf("a webhook without the provider's credentials gave %d observations and the error %v", len(seen), err)
			}
		}
	}
}

// hearMalformed cuts each webhook short. What is left may be refused or kept, but never dropped or believed.
func hearMalformed(b *bench) {
	reader, deliveries := b.hear()
	for _, d := range deliveries {
		if !slices.ContainsFunc(d.seen, proves) {
			continue
		}
		seen, err := reader.ReadWebhook(d.request, d.body[:len(d.body)/2])
		if errors.Is(err, provider.ErrUnauthenticated) {
			continue // A signature covered the body.
		}
		if err != nil || len(seen) == 0 || slices.ContainsFunc(seen, func(o provider.Observation) bool { return o.Outcome != provider.Unreadable }) {
			b.stopf("half a webhook must be Unreadable, and gave %+v and the error %v", seen, err)
		}
	}
}

// hearAltered adds a space to each webhook. That breaks a signature, and the sandbox shows no certificate, so
// only a shared secret is left.
func hearAltered(b *bench) {
	reader, deliveries := b.hear()
	for _, d := range deliveries {
		seen, _ := reader.ReadWebhook(d.request, append(slices.Clone(d.body), ' '))
		if slices.ContainsFunc(seen, func(o provider.Observation) bool { return o.Proven }) {
			b.stopf("a webhook with no more than a shared secret was called Proven")
		}
	}
}
