package core

import "github.com/pixonce/pixonce/payment"

// Foresee gives the refusal that the default provider's limits would earn a create, so that a
// batch can be refused before any of it is stored. It decides nothing.
func (r Rules) Foresee(providers []Provider, c *Create) error {
	for i := range providers {
		if len(r.Providers) > 0 && providers[i].Account == r.Providers[0].Account {
			return site{&r.Providers[0], &providers[i]}.supports(c.Content)
		}
	}
	return payment.Errorf(payment.Unavailable, "the default provider is not bound to this database; restart with the current configuration")
}
