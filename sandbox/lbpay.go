package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

// lbpay speaks LB Pay's wire. Most of its bodies and errors are assumed: see docs/sandbox.md.
type lbpay struct{ *Sandbox }

func newLBPay(s *Sandbox) dialect { return lbpay{s} }

func (l lbpay) routes() []route {
	return []route{
		{"POST /v1/oauth2/token", public, l.token},
		{"PUT /v1/webhook/{pixKey}", setup, l.register},
		{"POST /v1/pix/withdraw", write, l.create(books.Payout)},
		{"POST /v1/pix/deposit/immediate-charge", write, l.create(books.Charge)},
		{"POST /v1/pix/refund", write, l.create(books.Refund)},
		{"GET /v1/pix/withdraw/{key}", read, l.get(books.Payout)},
		{"GET /v1/pix/deposit/{key}", read, l.get(books.Charge)},
		{"GET /v1/pix/refund/{key}", read, l.get(books.Refund)},
		{"GET /v1/balance", read, func(*call) reply {
			return reply{http.StatusOK, map[string]int64{"available": int64(l.shownBalance(l.books.Available()))}}
		}},
	}
}

func (l lbpay) authorized(r *http.Request) bool { return l.tokens.valid(r) }

func lbError(status int, code, message string) reply {
	return reply{status, map[string]string{"code": code, "message": message}}
}

func lbInvalid(err error) reply {
	return lbError(http.StatusBadRequest, "INVALID_REQUEST", err.Error())
}

func (lbpay) refusal(status int) reply {
	switch status {
	case http.StatusUnauthorized:
		return lbError(status, "UNAUTHORIZED", "the credentials or the token are missing, wrong or expired")
	case http.StatusTooManyRequests:
		return lbError(status, "RATE_LIMITED", "too many requests")
	default:
		return lbError(status, "INVALID_REQUEST", http.StatusText(status))
	}
}

// token takes its form as multipart or urlencoded.
func (l lbpay) token(c *call) reply {
	if c.PostFormValue("grant_type") != "client_credentials" {
		return lbInvalid(errors.New("send a form with grant_type=client_credentials, client_id and client_secret"))
	}
	if !l.isClient(c.PostFormValue("client_id"), c.PostFormValue("client_secret")) {
		return l.refusal(http.StatusUnauthorized)
	}
	return reply{http.StatusOK, map[string]any{
		"access_token": l.tokens.issue(), "token_type": "Bearer", "expires_in": int(tokenLife.Seconds()),
	}}
}

func (l lbpay) register(c *call) reply {
	var body struct{ URL, Username, Password string }
	if err := json.Unmarshal(c.body, &body); err != nil {
		return lbInvalid(err)
	}
	var header http.Header
	if body.Username != "" || body.Password != "" {
		header = basicAuth(body.Username, body.Password)
	}
	if err := l.registerWebhook(body.URL, header); err != nil {
		return lbInvalid(err)
	}
	return reply{http.StatusOK, map[string]string{"pixKey": c.PathValue("pixKey")}}
}

type lbWrite struct {
	ExternalID  string `json:"externalId"`
	Amount      int64  `json:"amount"`
	PixKey      string `json:"pixKey"`
	TaxID       string `json:"taxId"`
	Description string `json:"description"`
	ExpiresIn   int32  `json:"expiresIn"`
	EndToEndID  string `json:"endToEndId"`
}

func (w lbWrite) order(kind books.Kind) (books.Order, error) {
	order := books.Order{Kind: kind, Key: w.ExternalID, Amount: pix.Amount(w.Amount), Description: w.Description}
	if w.ExternalID == "" || utf8.RuneCountInString(w.ExternalID) > 100 {
		return order, errors.New("externalId must have 1 to 100 characters")
	}
	if utf8.RuneCountInString(w.Description) > 140 {
		return order, errors.New("description must have at most 140 characters")
	}
	if w.TaxID != "" {
		taxID, err := pix.ParseTaxID(w.TaxID)
		if err != nil {
			return order, fmt.Errorf("taxId: %w", err)
		}
		order.TaxID = string(taxID)
	}
	var err error
	switch kind {
	case books.Payout:
		order.PixKey = w.PixKey
	case books.Charge:
		order.ExpiresIn = time.Duration(w.ExpiresIn) * time.Second
	case books.Refund:
		order.Original, err = pix.ParseEndToEndID(w.EndToEndID)
	}
	return order, err
}

func (l lbpay) create(kind books.Kind) func(*call) reply {
	return func(c *call) reply {
		var body lbWrite
		if err := json.Unmarshal(c.body, &body); err != nil {
			return lbInvalid(err)
		}
		order, err := body.order(kind)
		if err != nil {
			return lbInvalid(err)
		}
		if err := checkPixKey(order.PixKey); kind == books.Payout && err != nil {
			return lbError(http.StatusUnprocessableEntity, "INVALID_PIX_KEY", err.Error())
		}
		switch record, err := c.place(order); {
		case err == nil, errors.Is(err, books.ErrDuplicate): // A replay silently gets the first result.
			return reply{http.StatusOK, l.current(record)}
		case errors.Is(err, books.ErrNoBalance):
			return lbError(http.StatusUnprocessableEntity, "INSUFFICIENT_BALANCE", err.Error())
		case errors.Is(err, books.ErrInvalid) && kind == books.Payout && c.fault == Refused:
			return lbError(http.StatusUnprocessableEntity, "INVALID_PIX_KEY", err.Error())
		case errors.Is(err, books.ErrInvalid):
			return lbInvalid(err)
		default:
			return lbError(http.StatusInternalServerError, "INTERNAL_ERROR", err.Error())
		}
	}
}

func (l lbpay) get(kind books.Kind) func(*call) reply {
	return func(c *call) reply {
		record, ok := c.lookup(kind, c.PathValue("key"))
		if !ok {
			return lbError(http.StatusNotFound, "NOT_FOUND", "no "+string(kind)+" has this externalId")
		}
		return reply{http.StatusOK, l.current(record)}
	}
}

// current is a record as a reply shows it. A charge has room for only its first Pix.
func (l lbpay) current(record books.Record) lbRecord {
	movement, _ := l.books.Movement(record.EndToEndID)
	return newLBRecord(record, movement)
}

// announce keeps quiet about money that no order asked for: LB Pay has no event for it.
func (lbpay) announce(n books.Notice) []message {
	event := lbEvents[n.Record.Kind][n.Record.State]
	if event == "" {
		return nil
	}
	return []message{{body: jsonBody(map[string]lbRecord{event: newLBRecord(n.Record, n.Movement)})}}
}
