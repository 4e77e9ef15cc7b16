package api

import (
	"testing"
	"time"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestWaitOutlastsExpiryWhichIsNotFinal(t *testing.T) {
	r := newRig(t)
	key := r.post("/v1/deposits", `{"externalId":"d","amount":1000,"expiresIn":1}`).is(201).operation().ProviderKey.String()
	r.until(func() bool {
		r.post("/v1/operations/d/ask", "").is(200)
		return r.get("/v1/operations/d?wait=50ms").operation().Status == payment.Expired
	})
	began := time.Now()
	r.get("/v1/operations/d?wait=100ms").is(200)
	equal(t, "the reply was held", time.Since(began) >= 100*time.Millisecond, true)

	waited := make(chan reply)
	go func() { waited <- r.get("/v1/operations/d?wait=1m") }()
	paid := must(r.provider.Books().PayCharge(key, books.Payment{}))
	r.webhook("/webhooks/main", chargePaid(key, string(paid.EndToEndID))).is(200)
	equal(t, "status", (<-waited).operation().Status, payment.Succeeded)
}
