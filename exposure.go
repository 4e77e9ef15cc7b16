package pixonce

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/pixonce/pixonce/internal/engine"
	"github.com/pixonce/pixonce/internal/store"
)

func anyLive(providers []engine.Provider) bool {
	return slices.ContainsFunc(providers, func(p engine.Provider) bool { return p.Adapter.Traits().Live })
}

// CheckListener gives the error with which Serve would refuse a listener: a live gateway does not take API keys
// or webhook secrets in plain HTTP from beyond loopback, unless PlainHTTP is set.
func (c Config) CheckListener(listener net.Listener) error {
	address, isTCP := listener.Addr().(*net.TCPAddr)
	if !isTCP || address.IP.IsLoopback() || c.TLSCert != "" || c.PlainHTTP {
		return nil
	}
	providers, err := connect(c.Providers)
	if err != nil || !anyLive(providers) {
		return err
	}
	return fmt.Errorf("this gateway moves real money, and on %s its keys would cross the network in plain HTTP; set tls_cert and "+
		"tls_key, or listen on 127.0.0.1. If only a proxy that ends TLS can reach that address, set plain_http = true", address)
}

func (c Config) checkDatabaseLink(providers []engine.Provider) error {
	if c.UnverifiedDatabase || !anyLive(providers) || !store.IsUnverified(c.Database) {
		return nil
	}
	return errors.New("this gateway moves real money, and its database's URL does not check the server's certificate; add " +
		"sslmode=verify-full to it, with sslrootcert=FILE for a private authority. If the network itself is trusted, " +
		"set unverified_database = true")
}
