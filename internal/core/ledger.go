package core

import (
	"strings"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Account is a wallet, or one of the ledger's own accounts. Balance includes what is Held.
type Account struct {
	ID            string
	Balance, Held pix.Amount
	// Overdrawn is the part of Held whose payouts wait because the balance does not cover them.
	Overdrawn pix.Amount
	// SunkEpoch is the recovery in which a wallet went below zero, for as long as it stays there.
	SunkEpoch int64
	// LastEntry heads the account's statement.
	LastEntry int64
}

// Entry is one double entry: Amount leaves one account and reaches another. It is stored in the
// event that reports it, so no money moves without exactly one event.
type Entry struct {
	Amount   pix.Amount
	From, To Side
}

// Side is an entry as one of its accounts sees it.
type Side struct {
	Account string
	// Balance is the account's after the entry, and Previous its entry before.
	Balance  pix.Amount
	Previous int64
}

// isHolder reports whether an account is a wallet or the business's own, and not one of the ledger's helpers.
func isHolder(account string) bool { return payment.IsWallet(account) || account == payment.Business }

func (b *Batch) account(id string) *Account {
	if account := b.accounts.get(id); account != nil {
		return account
	}
	return b.accounts.insert(id, &Account{ID: id})
}

func (b *Batch) available(id string) pix.Amount {
	if account := b.accounts.get(id); account != nil {
		return account.Balance - account.Held
	}
	return 0
}

func (b *Batch) providerAccount(seq int64) string {
	return payment.ProviderAccount(b.providers.peek(seq).Name)
}

// book posts a movement between the account that it comes through and the one that holds it.
func (b *Batch) book(event int64, direction payment.Direction, through, holder string, amount pix.Amount) {
	if direction == payment.In {
		b.post(event, through, holder, amount)
	} else {
		b.post(event, holder, through, amount)
	}
}

// post is the only place where a balance changes.
func (b *Batch) post(event int64, from, to string, amount pix.Amount) {
	entry := &b.events[event-b.events[0].Seq].Entry
	if amount <= 0 || entry.Amount != 0 {
		panic("an entry must be positive, and its event's only one")
	}
	if from != to {
		*entry = Entry{Amount: amount, From: b.enter(event, from, -amount), To: b.enter(event, to, amount)}
	}
}

func (b *Batch) enter(event int64, id string, amount pix.Amount) Side {
	account := b.account(id)
	side := Side{Account: id, Balance: add(account.Balance, amount), Previous: account.LastEntry}
	account.Balance, account.LastEntry = side.Balance, event
	if account.Balance >= 0 {
		account.SunkEpoch = 0
	} else if amount < 0 && b.gateway.Recovering && payment.IsWallet(id) {
		account.SunkEpoch = b.gateway.Epoch
	}
	return side
}

// add panics on overflow, which drops the command that caused it and nothing else.
func add(x, y pix.Amount) pix.Amount {
	sum, err := x.Add(y)
	if err != nil {
		panic(err)
	}
	return sum
}

// CheckAccount accepts a wallet's name, or that of one of the ledger's own accounts.
func CheckAccount(field, id string) error {
	if id == payment.Business || id == payment.Suspense {
		return nil
	}
	return CheckName(field, strings.TrimPrefix(id, payment.ProviderAccount("")))
}
