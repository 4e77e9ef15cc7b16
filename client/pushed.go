package client

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/pixonce/pixonce/internal/eventsecret"
	"github.com/pixonce/pixonce/payment"
)

// maxEventBytes is far above the largest event.
const maxEventBytes = 1 << 20

// Handler takes the events that the gateway pushes to a subscriber with this secret ("whsec_…"). It
// checks each one's Standard Webhooks signature and age, and answers 204 only after the commit.
// Pushed events may come out of order.
func (c *Consumer) Handler(secret string) (http.Handler, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	signatures, err := eventsecret.Parse(secret)
	if err != nil {
		return nil, fmt.Errorf("the subscriber's %w", err)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxEventBytes))
		if err != nil {
			http.Error(w, "the body is cut short, or larger than 1 MiB", http.StatusBadRequest)
			return
		}
		if err := signatures.Verify(body, r.Header); err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		var event payment.Event
		if json.Unmarshal(body, &event) != nil || event.ID == "" {
			http.Error(w, "the body is not a pixonce event", http.StatusBadRequest)
			return
		}
		if err := c.consume(r.Context(), event, ""); err != nil {
			c.logger().WarnContext(r.Context(), "a pushed pixonce event was not applied, and will come again", "consumer", c.Name, "error", err)
			http.Error(w, "the event was not applied; send it again", http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}), nil
}
