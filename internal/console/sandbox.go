package console

import (
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

var errCannotPay = refusal{http.StatusConflict, "sandbox.cannot_pay"}

// rough is a provider on a bad day: about half of all payments meet a fault.
var rough = map[sandbox.Fault]float64{
	sandbox.LostReply: 0.15, sandbox.LostRequest: 0.1, sandbox.ErrorAfter: 0.1, sandbox.Pending: 0.1,
	sandbox.DuplicateWebhook: 0.2, sandbox.MissingWebhook: 0.2,
}

func (c *console) sandboxPage(v *visit) error { return c.showSandbox(v, nil) }

func (c *console) showSandbox(v *visit, refused error) error {
	return c.render(v, page{name: "sandbox", section: "sandbox", title: v.say("nav.sandbox"), refused: refused, address: Root + "/sandbox", data: struct {
		Faults   []sandbox.Fault
		Injected map[sandbox.Fault]int
		// ID goes in the form, so that sending it twice makes one operation.
		ID uuid.UUID
	}{sandbox.KnownFaults(), c.Sandbox.Injected(), uuid.New()}})
}

func (c *console) setFaults(v *visit) (err error) {
	weather := v.field("weather")
	switch weather {
	case "calm":
		c.Sandbox.Heal()
	case "rough":
		c.Sandbox.SetOutage(false)
		err = c.Sandbox.SetFaults(sandbox.Plan{Rates: rough, Seed: uint64(time.Now().UnixNano())})
	case "down":
		c.Sandbox.SetOutage(true)
	case "once":
		err = c.scriptFault(v)
	default:
		err = errUnreadable
	}
	if err != nil {
		return err
	}
	if err := c.audit(v, "sandbox.faults", weather, v.field("fault")); err != nil {
		return err
	}
	return v.done(Root+"/sandbox", "done."+weather)
}

func (c *console) scriptFault(v *visit) error {
	next := []sandbox.Fault{sandbox.Fault(v.field("fault"))}
	if next[0] == sandbox.LostReply {
		next = append(next, sandbox.MissingWebhook) // or else the webhook would tell before the lookup does
	}
	if c.Sandbox.SetFaults(sandbox.Plan{Next: next}) != nil {
		return errUnreadable
	}
	return nil
}

// try makes something happen with play money.
func (c *console) try(v *visit) error {
	amount, err := pix.ParseReais(v.field("amount"))
	if err != nil {
		return c.showSandbox(v, payment.Errorf(payment.InvalidRequest, "%v", err))
	}
	var receipt payment.Receipt
	switch id := v.field("id"); v.field("what") {
	case "withdrawal":
		receipt, err = c.Engine.Withdraw(v.Context(), payment.WithdrawalRequest{ExternalID: id, Amount: amount, PixKey: "seller@example.com"})
	case "deposit":
		receipt, err = c.Engine.Deposit(v.Context(), payment.DepositRequest{ExternalID: id, Amount: amount})
	case "stray":
		if _, err := c.Sandbox.Books().ReceivePix(books.Payment{Amount: amount}); err != nil {
			return c.showSandbox(v, errCannotPay)
		}
		return v.done(Root+"/cases", "done.stray")
	default:
		err = errUnreadable
	}
	if err != nil {
		return c.showSandbox(v, err)
	}
	return v.goTo(c.operationPath(receipt.ExternalID))
}

// playPayer pays a charge at the sandbox. The gateway hears of it as it would of any Pix.
func (c *console) playPayer(v *visit) error {
	op, err := c.operationAt(v)
	if err != nil {
		return err
	}
	if _, err := c.Sandbox.Books().PayCharge(op.Key.String(), books.Payment{}); err != nil {
		return errCannotPay
	}
	return v.done(c.operationPath(op.ExternalID), "done.played")
}
