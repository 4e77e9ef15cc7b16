package main

import (
	"context"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/pixonce/pixonce"
)

var providerCredentials = "Basic " + base64.StdEncoding.EncodeToString([]byte(webhookUser+":"+webhookPassword))

// paidCharge is LB Pay's webhook. Its description names the wallet, which spares the recipe a query.
type paidCharge struct {
	Charge order `json:"pixChargePaid"`
}

// remote is a contender that takes its withdrawals and webhooks over HTTP.
type remote struct {
	contender
	provider    *stub
	url, bearer string
	stop        func() error
}

func behindHTTP(e entrant) entrant {
	return entrant{e.name, func(ctx context.Context, l *lab, provider *stub) (contender, error) {
		inner, err := e.open(ctx, l, provider)
		if err != nil {
			return nil, err
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		r := remote{contender: inner, provider: provider, url: "http://" + listener.Addr().String(), bearer: "Bearer key"}
		if g, ok := inner.(*gateways); ok {
			key, err := g.nodes[0].CreateKey(ctx, "bench", pixonce.RoleWrite)
			served := make(chan error)
			go func() { served <- g.nodes[0].Serve(ctx, listener) }()
			r.bearer, r.stop = "Bearer "+key, func() error { return <-served }
			return r, err
		}
		server := &http.Server{Handler: plainHandler(inner, provider, r.bearer), ReadHeaderTimeout: time.Minute}
		go func() { _ = server.Serve(listener) }()
		r.stop = server.Close
		return r, nil
	}}
}

func (r remote) withdraw(ctx context.Context, w item) error {
	_, err := post(ctx, r.url+"/v1/withdrawals", r.bearer, w)
	return err
}

func (r remote) credit(ctx context.Context, c item) error {
	message := paidCharge{order{ExternalID: c.ID, Amount: c.Amount, Status: "paid", Description: c.Wallet}}
	message.Charge.PixTransaction.EndToEndID = c.EndToEndID
	r.provider.charges.Store(c.ID.String(), message.Charge)
	_, err := post(ctx, r.url+"/webhooks/main", providerCredentials, message)
	return err
}

func (r remote) close() error {
	client.CloseIdleConnections()
	return errors.Join(r.contender.close(), r.stop())
}

func plainHandler(c contender, provider *stub, bearer string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/withdrawals", guarded(bearer, c.withdraw))
	mux.HandleFunc("POST /webhooks/main", guarded(providerCredentials, func(ctx context.Context, m paidCharge) error {
		charge, err := provider.charge(ctx, m.Charge.ExternalID)
		if err != nil {
			return err
		}
		return c.credit(ctx, item{Wallet: charge.Description, Amount: charge.Amount, EndToEndID: charge.PixTransaction.EndToEndID})
	}))
	return mux
}

func guarded[T any](authorization string, handle func(context.Context, T) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body T
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(authorization)) != 1 {
			w.WriteHeader(http.StatusUnauthorized)
		} else if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			w.WriteHeader(http.StatusBadRequest)
		} else if err := handle(r.Context(), body); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			_, _ = w.Write([]byte(`{"status":"ok"}`))
		}
	}
}
