package core

import "github.com/pixonce/pixonce/payment"

// Mode says what money a database holds. It never changes, so that play money cannot be paid out.
type Mode string

// The modes.
const (
	ModeSandbox Mode = "sandbox" // the built-in sandbox
	ModeTest    Mode = "test"    // providers' test hosts, and loopback
	ModeLive    Mode = "live"
)

var modeWords = map[Mode]string{ModeSandbox: "the built-in sandbox", ModeTest: "a test provider", ModeLive: "a live provider"}

// Bind checks the configured providers against those that the database's operations are bound to,
// and registers new ones. A gateway runs it before it serves.
type Bind struct {
	Sandbox bool
	// Confirm, if set, is an admin's word that the provider now configured under this name is the
	// account that the database knows as Was.
	Confirm, Was string
	// Checked, if set, names a provider on which check-provider has just passed, and Disproved one on
	// which it has just found an assumption broken.
	Checked, Disproved string
}

func (Bind) prefetch(*Batch) {}

func (c Bind) decide(b *Batch) error {
	mode, err := c.mode(b)
	if err != nil {
		return err
	}
	var confirmed *Provider
	for row := range b.providers.all() {
		if c.Confirm != "" && row.Name == c.Was && b.rules.Serving(row.Account) == nil && (confirmed == nil || row.Seq > confirmed.Seq) {
			confirmed = row
		}
	}
	if c.Confirm != "" {
		if err := b.checkConfirmation(c, confirmed); err != nil {
			return err
		}
	}
	for row := range b.providers.all() {
		if row.OpenOperations > 0 && row != confirmed && b.rules.Serving(row.Account) == nil {
			return payment.Errorf(payment.Conflict, "%d open operations are bound to the provider account %q (%s), which the configuration no longer has. "+
				"Put it back until they end; or, if it is the same account under new credentials, run `pixonce provider confirm NAME --was %s`",
				row.OpenOperations, row.Name, row.Account, row.Name)
		}
	}

	b.gateway.Mode = mode
	b.stayNewWhileEmpty() // only now is a new database known to be live
	if confirmed != nil {
		confirmed.Account = b.rules.named(c.Confirm).Account
	}
	for _, policy := range b.rules.Providers {
		row := b.providerWith(policy.Account)
		if row == nil {
			seq := int64(len(b.providers.present) + 1)
			row = b.providers.insert(seq, &Provider{Seq: seq, Account: policy.Account})
		}
		row.Name, row.RetiredAt = policy.Name, 0
		switch policy.Name {
		case c.Checked:
			row.CheckedAt, row.Disproved = b.now, false
		case c.Disproved:
			row.CheckedAt, row.Disproved = 0, true
		}
	}
	if b.rules.Serves {
		b.noteStart()
		b.retireUnconfigured()
	}
	return nil
}

func (b *Batch) retireUnconfigured() {
	for row := range b.providers.all() {
		if row.RetiredAt == 0 && b.rules.Serving(row.Account) == nil {
			row.RetiredAt = b.now
		}
	}
}

func (c Bind) mode(b *Batch) (Mode, error) {
	mode := ModeTest
	for i := range b.rules.Providers {
		policy := &b.rules.Providers[i]
		if first := b.rules.Serving(policy.Account); first != policy {
			return "", payment.Errorf(payment.Conflict, "providers %q and %q are the same account; keep one", first.Name, policy.Name)
		}
		if first := &b.rules.Providers[0]; first.Live != policy.Live {
			return "", payment.Errorf(payment.Conflict, "one of providers %q and %q is live and the other is not; test money must not share a ledger with real money", first.Name, policy.Name)
		}
		if policy.Live {
			mode = ModeLive
		}
	}
	if c.Sandbox {
		mode = ModeSandbox
	}
	if was := b.gateway.Mode; was != "" && was != mode {
		return "", payment.Errorf(payment.Conflict, "this database was made for %s, and never opens against %s; use another database", modeWords[was], modeWords[mode])
	}
	return mode, nil
}

func (b *Batch) checkConfirmation(c Bind, confirmed *Provider) error {
	policy := b.rules.named(c.Confirm)
	switch {
	case policy == nil:
		return payment.Errorf(payment.NotFound, "no provider named %q is configured", c.Confirm)
	case b.providerWith(policy.Account) != nil:
		return payment.Errorf(payment.Conflict, "the database already knows the account of provider %q, so there is nothing to confirm", c.Confirm)
	case confirmed == nil:
		return payment.Errorf(payment.NotFound, "the database has no account named %q that the configuration lacks", c.Was)
	}
	return nil
}
