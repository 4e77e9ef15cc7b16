package apipix

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/wire"
)

// ReadCallback translates each item of an authentic {"pix": [...]} message with read, so that one
// bad item does not lose its neighbours.
func ReadCallback(body []byte, read func(item []byte) []provider.Observation) []provider.Observation {
	var message struct {
		Items []json.RawMessage `json:"pix"`
	}
	err := json.Unmarshal(body, &message)
	if err == nil && message.Items == nil {
		err = errors.New("the message has no list of Pix")
	}
	if err != nil {
		return []provider.Observation{wire.Unreadable(uuid.Nil, body, err)}
	}
	var observations []provider.Observation
	for _, item := range message.Items {
		observations = append(observations, read(item)...)
	}
	return observations
}

// SignedBy reports whether a client's certificate chain, leaf first, leads to one of the
// authorities. A TLS server that asks for a certificate has already made the client prove that it
// holds the leaf's key.
func SignedBy(chain []*x509.Certificate, authorities *x509.CertPool) bool {
	if len(chain) == 0 || authorities == nil {
		return false
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{
		Roots:         authorities,
		Intermediates: intermediates,
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	return err == nil
}

// RegisterWebhook sets the URL that is told about the account's key. The provider appends "/pix" to it.
func (a *API) RegisterWebhook(ctx context.Context, address string, header http.Header) error {
	reply, err := a.Client.Do(ctx, wire.Request{
		Method: http.MethodPut,
		Path:   a.Prefix + "/webhook/" + url.PathEscape(a.PixKey),
		Header: header,
		JSON:   map[string]string{"webhookUrl": address},
	})
	if err == nil && !reply.OK() {
		return reply.Err()
	}
	return err
}
