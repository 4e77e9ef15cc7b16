package api

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/pixonce/pixonce/internal/access"
	"github.com/pixonce/pixonce/internal/admission"
	"github.com/pixonce/pixonce/internal/budget"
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
	// bodyMemory is a stranger's until the call is trusted.
	bodyMemory, replyMemory budget.Account
}

// freeBytes of a body or a reply are paid for by the limit on connections. Ordinary payments and webhooks are
// smaller, so they go on when every budget is spent.
const freeBytes = 8 << 10

// trust notes that the caller has shown valid credentials. It comes before the body is read.
func (c *call) trust() error {
	c.bodyMemory = budget.Callers.Account()
	return admission.Trust(c.Request)
}

// payForReply holds a reply's memory until its reader has taken it, and gives that reader a deadline.
func (c *call) payForReply(bytes int) error {
	if bytes <= freeBytes {
		return nil
	}
	_ = http.NewResponseController(c.writer).SetWriteDeadline(time.Now().Add(largeReplyTimeout)) // or else the server's own applies
	return c.replyMemory.Take(int64(bytes))
}

func (c *call) release() {
	c.bodyMemory.Release()
	c.replyMemory.Release()
}

// encoded is a reply in JSON whose memory needs no further account.
type encoded []byte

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
	body, isEncoded := reply.(encoded)
	if !isEncoded {
		var err error
		if body, err = json.Marshal(reply); err != nil {
			return err
		}
		if err := c.payForReply(len(body)); err != nil {
			return err
		}
		body = append(body, '\n')
	}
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
