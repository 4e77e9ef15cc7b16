package pixonce

import (
	"context"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/internal/direct"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/sandbox/books"
)

type declared struct {
	provider.Adapter
	live bool
}

func (d declared) Traits() provider.Traits {
	traits := d.Adapter.Traits()
	traits.Live = d.live
	return traits
}

func providersThatAre(live bool) []Provider {
	return []Provider{{Name: "main", Adapter: declared{direct.New(books.New(books.Options{}), direct.Options{}), live}}}
}

// posing is a listener on loopback that gives another address as its own.
type posing struct {
	net.Listener
	ip string
}

func (p posing) Addr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(p.ip), Port: 8080} }

func TestALiveGatewayServesPlainHTTPBeyondLoopbackOnlyIfTold(t *testing.T) {
	live := providersThatAre(true)
	for _, c := range []struct {
		ip      string
		config  Config
		refused bool
	}{
		{"0.0.0.0", Config{Providers: live}, true},
		{"::", Config{Providers: live}, true},
		{"192.0.2.1", Config{Providers: live}, true},
		{"127.0.0.1", Config{Providers: live}, false},
		{"::1", Config{Providers: live}, false},
		{"0.0.0.0", Config{Providers: live, PlainHTTP: true}, false},
		{"0.0.0.0", Config{Providers: live, TLSCert: "cert.pem"}, false},
		{"0.0.0.0", Config{Providers: providersThatAre(false)}, false},
		{"0.0.0.0", Config{Sandbox: true}, false},
	} {
		if err := c.config.CheckListener(posing{ip: c.ip}); (err != nil) != c.refused {
			t.Errorf("%+v: %v", c, err)
		}
	}

	gateway, err := Open(t.Context(), Config{Database: filepath.Join(t.TempDir(), "pixonce.db"), Providers: live})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ended, end := context.WithCancel(t.Context())
	end()
	if err := gateway.Serve(ended, posing{listener, "0.0.0.0"}); err == nil || !strings.Contains(err.Error(), "plain_http") {
		t.Errorf("Serve gave %v", err)
	}
}

// No connection is made.
func TestALiveGatewaySkipsItsDatabasesCertificateOnlyIfTold(t *testing.T) {
	const unchecked = "postgres://db.invalid/shop?sslmode=require"
	for _, c := range []struct {
		config        Config
		live, refused bool
	}{
		{Config{Database: unchecked}, true, true},
		{Config{Database: unchecked}, false, false},
		{Config{Database: unchecked, UnverifiedDatabase: true}, true, false},
		{Config{Database: "postgres://db.invalid/shop?sslmode=verify-full"}, true, false},
	} {
		providers, _ := connect(providersThatAre(c.live))
		if err := c.config.checkDatabaseLink(providers); (err != nil) != c.refused {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
