package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/pixonce/pixonce/client"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// market is our books and the gateway.
type market struct {
	db      *sql.DB
	gateway *client.Client
}

// submit sends a saved order and records the answer. It can be repeated at any time. After an error
// the order keeps its hold.
func (m market) submit(ctx context.Context, o order) (payment.Operation, error) {
	if o.status == payment.Failed || o.status == payment.Cancelled {
		// Its hold is released, so it must never pay, even at a gateway that a restore has made forget it.
		op, err := m.cancel(ctx, o)
		if payment.CodeOf(err) == payment.TooLate {
			err = fmt.Errorf("the provider has it after all, and its hold is gone; a person must check that %q is debited once: %w", o.seller, err)
		}
		return op, err
	}
	receipt, err := m.create(ctx, o)
	if code := payment.CodeOf(err); o.status == "" && (code == payment.InvalidRequest || code == payment.NotFound) {
		// A refusal speaks for this call only, and one before a crash may have been stored. Cancelling
		// the id is what makes it safe to release.
		slog.Warn("the gateway refused an order", "externalId", o.externalID, "reason", err)
		return m.cancel(ctx, o)
	}
	if err != nil {
		return payment.Operation{}, err
	}
	return receipt.Operation, m.record(ctx, receipt.Operation)
}

func (m market) create(ctx context.Context, o order) (payment.Receipt, error) {
	switch o.kind {
	case payment.Deposit:
		return m.gateway.Deposit(ctx, payment.DepositRequest{ExternalID: o.externalID, Amount: o.amount})
	case payment.Refund:
		return m.gateway.Refund(ctx, payment.RefundRequest{ExternalID: o.externalID, Amount: o.amount, EndToEndID: pix.EndToEndID(o.target)})
	default:
		return m.gateway.Withdraw(ctx, payment.WithdrawalRequest{ExternalID: o.externalID, Amount: o.amount, PixKey: o.target})
	}
}

func (m market) cancel(ctx context.Context, o order) (payment.Operation, error) {
	op, err := m.gateway.Cancel(ctx, o.externalID)
	if err != nil {
		return op, err
	}
	return op, m.record(ctx, op)
}

// record keeps an answer. A success waits for its event, which moves the money: were the hold released
// now, the seller could spend it again until that event came.
func (m market) record(ctx context.Context, op payment.Operation) error {
	if op.Status == payment.Succeeded {
		op.Status = payment.Pending
	}
	return transact(ctx, m.db, func(tx *sql.Tx) error { return settle(ctx, tx, op) })
}

// resume repeats the calls that a crash or an outage left unanswered. Events settle the others.
func (m market) resume(ctx context.Context) error {
	_, err := m.submitAll(ctx, `status = ''`)
	return err
}

// replay tells a restored gateway what it has forgotten: every order that was open at the backup or
// made since. An order that had ended before does no harm, so since can be too early, but not too late.
// Repeating a payout also confirms one that the restore has left waiting for approval.
func (m market) replay(ctx context.Context, since time.Time) (int, error) {
	return m.submitAll(ctx, `status NOT IN ('SUCCEEDED', 'FAILED', 'CANCELLED') OR changed_at >= $1`, since.Unix())
}

// submitAll goes on past an order that gets no answer, and names each such order in its error.
func (m market) submitAll(ctx context.Context, condition string, args ...any) (answered int, err error) {
	found, err := orders(ctx, m.db, condition, args...)
	failures := []error{err}
	for _, o := range found {
		if _, err := m.submit(ctx, o); err != nil {
			failures = append(failures, fmt.Errorf("%s %s: %w", o.kind, o.externalID, err))
		} else {
			answered++
		}
	}
	return answered, errors.Join(failures...)
}
