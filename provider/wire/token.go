package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	tokenTimeout = 30 * time.Second
	// A token is replaced this long before its end, or at half its life if that is later.
	tokenMargin      = time.Minute
	defaultTokenLife = 5 * time.Minute
	maxTokenLife     = 24 * time.Hour
)

type token struct {
	value   string
	header  []string
	renewAt time.Time
}

// tokenCache holds an OAuth2 access token, and has callers share one request for the next.
type tokenCache struct {
	client  *Client
	request Request
	current atomic.Pointer[token]
	flight  singleflight.Group
}

func (t *tokenCache) usable() *token {
	if current := t.current.Load(); current != nil && time.Now().Before(current.renewAt) {
		return current
	}
	return nil
}

func (t *tokenCache) get(ctx context.Context) (*token, error) {
	if current := t.usable(); current != nil {
		return current, nil
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-t.flight.DoChan("", func() (any, error) { return t.renew() }):
		renewed, _ := result.Val.(*token)
		return renewed, result.Err
	}
}

// drop forgets a token that was refused, unless it has been replaced since.
func (t *tokenCache) drop(refused *token) { t.current.CompareAndSwap(refused, nil) }

// renew has a context of its own, so that one caller giving up does not fail the others.
func (t *tokenCache) renew() (*token, error) {
	if current := t.usable(); current != nil {
		return current, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), tokenTimeout)
	defer cancel()
	asked := time.Now()
	reply, err := t.client.exchange(ctx, t.request, http.Header{}, "")
	if err != nil {
		return nil, err
	}
	if reply.Status == http.StatusBadRequest || reply.Status == http.StatusUnauthorized {
		return nil, fmt.Errorf("check client_id and client_secret: %w", reply.Err())
	}
	if !reply.OK() {
		return nil, reply.Err()
	}
	var grant struct {
		AccessToken string      `json:"access_token"`
		ExpiresIn   json.Number `json:"expires_in"`
	}
	if json.Unmarshal(reply.Body, &grant) != nil || grant.AccessToken == "" {
		// The body is not quoted: it may hold a token under another name.
		return nil, errors.New("the reply has no readable access_token and expires_in")
	}
	life := defaultTokenLife
	if seconds, err := grant.ExpiresIn.Float64(); err == nil && seconds > 0 {
		life = time.Duration(min(seconds, maxTokenLife.Seconds()) * float64(time.Second))
	}
	renewed := &token{
		value:   grant.AccessToken,
		header:  []string{"Bearer " + grant.AccessToken},
		renewAt: asked.Add(life - min(tokenMargin, life/2)),
	}
	t.current.Store(renewed)
	return renewed, nil
}
