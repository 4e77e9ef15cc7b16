package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/pix"
)

// stub is the provider of every contender: LB Pay's wire on loopback, paying once for each key.
type stub struct {
	*httptest.Server
	delay atomic.Int64
	down  atomic.Bool

	mu   sync.Mutex
	paid map[uuid.UUID]uint64
	// charges holds, by key, those that a webhook has called paid.
	charges sync.Map
}

// order is the part of a request, or of a reply, that anybody here reads.
type order struct {
	ExternalID     uuid.UUID `json:"externalId"`
	Amount         int64     `json:"amount"`
	PixKey         string    `json:"pixKey,omitempty"`
	Status         string    `json:"status,omitempty"`
	Description    string    `json:"description,omitempty"`
	PixTransaction struct {
		EndToEndID pix.EndToEndID `json:"endToEndId"`
	} `json:"pixTransaction,omitzero"`
}

func newStub() *stub {
	s := &stub{paid: map[uuid.UUID]uint64{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/oauth2/token", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"access_token":"token","token_type":"Bearer","expires_in":86400}`)
	})
	mux.HandleFunc("POST /v1/pix/withdraw", decoding(s.pay))
	mux.HandleFunc("POST /v1/pix/deposit/immediate-charge", decoding(func(w http.ResponseWriter, o order) {
		fmt.Fprintf(w, `{"chargeId":1,"externalId":%q,"status":"pending","amount":%d,"brCode":%q}`, o.ExternalID, o.Amount, brCode)
	}))
	mux.HandleFunc("GET /v1/pix/withdraw/{key}", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"code":"NOT_FOUND"}`, http.StatusNotFound)
	})
	mux.HandleFunc("GET /v1/pix/deposit/{key}", func(w http.ResponseWriter, r *http.Request) {
		charge, paid := s.charges.Load(r.PathValue("key"))
		if !paid {
			charge = map[string]string{"externalId": r.PathValue("key"), "status": "pending"}
		}
		_ = json.NewEncoder(w).Encode(charge)
	})
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if time.Sleep(time.Duration(s.delay.Load())); s.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	return s
}

var brCode, _ = pix.BRCode{URL: "pix.example.com/qr/v2/9d36b84fc70b478fb95c12729b90ca25", Name: "Marketplace", City: "SAO PAULO", SingleUse: true}.Encode()

func decoding(answer func(http.ResponseWriter, order)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var o order
		if err := json.NewDecoder(r.Body).Decode(&o); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		answer(w, o)
	}
}

func (s *stub) pay(w http.ResponseWriter, o order) {
	s.mu.Lock()
	if s.paid[o.ExternalID] == 0 {
		s.paid[o.ExternalID] = serial.Add(1)
	}
	number := s.paid[o.ExternalID]
	s.mu.Unlock()
	fmt.Fprintf(w, `{"withdrawId":1,"externalId":%q,"status":"success","amount":%d,"pixKey":%q,"pixTransaction":{"endToEndId":%q}}`,
		o.ExternalID, o.Amount, o.PixKey, pix.NewEndToEndID('E', "12345678", time.Now(), number))
}

func (s *stub) payments() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.paid)
}

// send is how the contenders other than pixonce call the provider.
func (s *stub) send(ctx context.Context, w item) (pix.EndToEndID, error) {
	body, err := post(ctx, s.URL+"/v1/pix/withdraw", "Bearer token", order{ExternalID: w.ID, Amount: w.Amount, PixKey: w.PixKey})
	if err != nil {
		return "", err
	}
	var reply order
	err = json.Unmarshal(body, &reply)
	return reply.PixTransaction.EndToEndID, err
}

// charge is how they confirm a webhook, which rests on a shared secret.
func (s *stub) charge(ctx context.Context, key uuid.UUID) (found order, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/v1/pix/deposit/"+key.String(), nil)
	if err != nil {
		return found, err
	}
	reply, err := client.Do(request)
	if err != nil {
		return found, err
	}
	defer reply.Body.Close()
	err = json.NewDecoder(reply.Body).Decode(&found)
	return found, err
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true}}

func post(ctx context.Context, url, authorization string, payload any) ([]byte, error) {
	body, err := json.Marshal(payload)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", authorization)
	request.Header.Set("Content-Type", "application/json")
	reply, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if body, err = io.ReadAll(reply.Body); err == nil && reply.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %s", reply.Status, body)
	}
	return body, err
}
