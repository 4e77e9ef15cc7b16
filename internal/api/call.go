package api

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/payment"
)

const (
	jsonType    = "application/json"
	problemType = "application/problem+json"

	idempotencyHeader = "Idempotency-Key"
	replayedHeader    = "Idempotent-Replayed"
)

// call is one request, on its way to an answer.
type call struct {
	*http.Request
	writer    http.ResponseWriter
	route     *route
	principal access.Principal
	// query holds only the route's own parameters, each given once.
	query    url.Values
	bodyRead bool
	status   int
}

func (c *call) isAdmin() bool { return c.principal.Role.Allows(access.Admin) }

// stored sets the status of a write that succeeded.
func (c *call) stored(replayed bool) {
	if replayed {
		c.writer.Header().Set(replayedHeader, "true")
	} else {
		c.status = http.StatusCreated
	}
}

// checkIdempotencyKey refuses a caller who believes that the header identifies the payment, and whose
// retries might therefore change the externalId. The header's IETF draft puts it in quotes.
func (c *call) checkIdempotencyKey(externalID string) error {
	for _, key := range c.Header[idempotencyHeader] {
		if externalID != "" && key != externalID && key != `"`+externalID+`"` {
			return payment.Invalid(idempotencyHeader, "must equal the externalId, or be left out")
		}
	}
	return nil
}

// send writes the reply. If it gives an error, it has written nothing.
func (c *call) send(contentType string, reply any) error {
	body, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	body = append(body, '\n')
	header := c.writer.Header()
	values := []string{contentType, strconv.Itoa(len(body)), "no-store", "nosniff"} // one allocation for all
	for i, name := range [...]string{"Content-Type", "Content-Length", "Cache-Control", "X-Content-Type-Options"} {
		header[name] = values[i : i+1 : i+1]
	}
	if c.ContentLength != 0 && !c.bodyRead {
		// To keep the connection, net/http would wait for the rest of the body before it answered.
		header.Set("Connection", "close")
	}
	c.writer.WriteHeader(c.status)
	_, _ = c.writer.Write(body) // a caller who has gone will repeat the request
	return nil
}
