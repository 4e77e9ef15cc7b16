package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/pixonce/pixonce/payment"
)

// refundAsSupport refunds a Pix with the gateway's own command, which the marketplace knows nothing of.
func (m *marketplace) refundAsSupport(id, endToEndID, reais string) {
	m.t.Helper()
	m.gateway.run("refund", "--url", m.gateway.url, "--key", m.gateway.key, "--id", id, "--end-to-end-id", endToEndID, "--amount", reais).exits(0)
	m.gateway.await(id, payment.Succeeded)
}

func TestMarketplaceDebitsARefundThatSupportMade(t *testing.T) {
	t.Parallel()
	for _, dialect := range []string{"lbpay", "efi", "woovi"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			m := startMarketplace(t, dialect)
			m.sell("kept", "ana", "100")
			m.sell("withdrawn", "bia", "50")
			m.do("payout", "all of it", "bia", "50", payeeKey)
			m.do("refund", "our own", "kept", "1")
			m.finish()

			pixOf := m.rows(`SELECT ref, end_to_end_id FROM orders`)
			m.refundAsSupport("ticket-1", pixOf["kept"], "30")
			m.refundAsSupport("ticket-2", pixOf["withdrawn"], "20")
			m.audit()
			m.expectBalances("ana: R$ 69,00 available, R$ 0,00 held", "bia: -R$ 20,00 available, R$ 0,00 held")
		})
	}
}

// payOutUnheard stops the consumer, and has ana withdraw R$ 60 of her R$ 100. The marketplace then knows
// of the success only from a reply. It gives the event that is yet to come.
func (m *marketplace) payOutUnheard() payment.Event {
	m.sell("sale", "ana", "100")
	m.kill()
	m.do("payout", "first", "ana", "60", payeeKey)
	m.gateway.await(m.externalID("first"), payment.Succeeded)
	m.do("payout", "first", "ana", "60", payeeKey)
	events := listAll[payment.Event](m.gateway, "/v1/events")
	return events[slices.IndexFunc(events, func(e payment.Event) bool { return e.Type == payment.WithdrawalSucceeded })]
}

func TestMarketplaceHoldsMoneyBetweenAReplyAndItsEvent(t *testing.T) {
	t.Parallel()
	m := startMarketplace(t, "efi")
	m.payOutUnheard()
	m.expectBalances("ana: R$ 40,00 available, R$ 60,00 held")
	if err := m.command(t.Context(), "payout", "second", "ana", "60", payeeKey).Run(); err == nil {
		t.Error("the same money was withdrawn again")
	}
	m.start()
	m.audit()
	m.expectBalances("ana: R$ 40,00 available, R$ 0,00 held")
}

func TestMarketplaceReleasesAHoldWhoseEventIDCameUnderAnotherType(t *testing.T) {
	t.Parallel()
	m := startMarketplace(t, "efi")
	paid := m.payOutUnheard()
	m.gateway.kill()
	m.start()

	// The test plays a restored gateway, whose admin has assigned the payout's Pix to its seller.
	body, _ := json.Marshal(payment.Event{ID: paid.ID, Type: payment.PixAssigned, Effects: []payment.Effect{{Wallet: "ana", Amount: -60_00}}})
	signer, _ := webhooks.NewWebhook(marketplaceSecret)
	eventually(t, "the marketplace to take the event", func() bool {
		now := time.Now()
		signature, _ := signer.Sign(paid.ID, now, body)
		request, _ := http.NewRequestWithContext(t.Context(), "POST", "http://"+m.address, bytes.NewReader(body))
		request.Header.Set("webhook-id", paid.ID)
		request.Header.Set("webhook-timestamp", fmt.Sprint(now.Unix()))
		request.Header.Set("webhook-signature", signature)
		reply, err := http.DefaultClient.Do(request)
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusNoContent
	})
	m.expectBalances("ana: -R$ 20,00 available, R$ 60,00 held")

	m.gateway.start()
	m.audit()
	m.expectBalances("ana: R$ 40,00 available, R$ 0,00 held")
}

func TestMarketplaceDebitsSupportsRefundOnceAcrossARestore(t *testing.T) {
	t.Parallel()
	m := startMarketplace(t, "efi")
	m.sell("sale", "ana", "100")
	m.gateway.run("backup", "backup.db").exits(0)
	m.refundAsSupport("ticket-1", m.rows(`SELECT ref, end_to_end_id FROM orders`)["sale"], "30")
	m.catchUp()
	m.gateway.kill()

	// The marketplace never asked for the refund, so nobody repeats it. The resume finds and books it.
	m.gateway.run("restore", "backup.db").exits(0)
	m.gateway.start()
	m.do("replay")
	m.gateway.run("resume", "--yes").exits(0)
	m.audit()
	m.expectBalances("ana: R$ 70,00 available, R$ 0,00 held")
}
