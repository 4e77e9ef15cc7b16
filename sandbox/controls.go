package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/sandbox/books"
)

type (
	nothing    struct{}
	amountBody struct {
		Amount *pix.Amount `json:"amount"`
	}
	paymentBody struct {
		amountBody
		TaxID string `json:"taxId"`
	}
	payoutBody struct {
		amountBody
		PixKey string `json:"pixKey"`
	}
	failureBody struct {
		Code string `json:"code"`
	}
)

// amount is zero if it was left out, which the books read as a default. A zero that was spelled out
// must not get that default, so it becomes an amount that they refuse.
func (b amountBody) amount() pix.Amount {
	switch {
	case b.Amount == nil:
		return 0
	case *b.Amount == 0:
		return -1
	}
	return *b.Amount
}

func (s *Sandbox) controls() http.Handler {
	b := s.books
	routes := map[string]http.Handler{
		"POST /_sandbox/faults":   control(s.postFaults),
		"POST /_sandbox/quirks":   control(s.postQuirks),
		"POST /_sandbox/outage":   control(s.postOutage),
		"POST /_sandbox/heal":     control(func(*http.Request, nothing) (any, error) { s.Heal(); return s.faultStatus(), nil }),
		"GET /_sandbox/faults":    control(func(*http.Request, nothing) (any, error) { return s.faultStatus(), nil }),
		"GET /_sandbox/audit":     control(func(*http.Request, nothing) (any, error) { return s.Audit(), nil }),
		"GET /_sandbox/movements": control(s.getMovements),

		"POST /_sandbox/charges/{key}/pay": control(s.postPayment),
		"POST /_sandbox/pix":               control(s.postPayment),
		"POST /_sandbox/charges/{key}/expire": control(func(r *http.Request, _ nothing) (any, error) {
			return b.Expire(s.keyOf(r, books.Charge))
		}),
		"POST /_sandbox/pix/{id}/return": control(func(r *http.Request, body amountBody) (any, error) {
			return b.Return(pix.EndToEndID(r.PathValue("id")), body.amount())
		}),
		"POST /_sandbox/payouts": control(func(_ *http.Request, body payoutBody) (any, error) {
			return b.PortalPayout(body.amount(), body.PixKey)
		}),
		"POST /_sandbox/fees":    control(func(_ *http.Request, body amountBody) (any, error) { return b.ChargeFee(body.amount()) }),
		"POST /_sandbox/top-ups": control(func(_ *http.Request, body amountBody) (any, error) { return b.TopUp(body.amount()) }),
	}
	for _, kind := range []books.Kind{books.Payout, books.Refund, books.Charge} {
		path := "POST /_sandbox/" + string(kind) + "s/{key}/"
		routes[path+"settle"] = control(func(r *http.Request, _ nothing) (any, error) { return b.Settle(kind, s.keyOf(r, kind)) })
		routes[path+"fail"] = control(func(r *http.Request, body failureBody) (any, error) {
			return b.Fail(kind, s.keyOf(r, kind), body.Code)
		})
	}
	mux := http.NewServeMux()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	// A page open in a browser is a loopback caller too, hence the check of its origin.
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, _ := netip.ParseAddrPort(r.RemoteAddr)
		if !s.options.RemoteControl && !caller.Addr().IsLoopback() {
			controlError(http.StatusForbidden, errors.New("the sandbox's controls answer loopback callers only")).send(w)
			return
		}
		mux.ServeHTTP(w, r)
		s.webhooks.wake()
	}))
}

// control reads an optional JSON body, refusing unknown fields, and sends the result as JSON.
func control[Body any](run func(*http.Request, Body) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body Body
		var result any
		err := decodeControl(http.MaxBytesReader(w, r.Body, maxBody), &body)
		if err == nil {
			result, err = run(r, body)
		}
		switch {
		case err == nil:
			reply{http.StatusOK, result}.send(w)
		case errors.Is(err, books.ErrNotFound):
			controlError(http.StatusNotFound, err).send(w)
		case errors.Is(err, books.ErrWrongState), errors.Is(err, books.ErrNoBalance):
			controlError(http.StatusConflict, err).send(w)
		case errors.Is(err, books.ErrInvalid):
			controlError(http.StatusBadRequest, err).send(w)
		default:
			controlError(http.StatusInternalServerError, err).send(w)
		}
	})
}

func decodeControl(from io.Reader, body any) error {
	text, err := io.ReadAll(from)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return invalid(err)
	}
	if !json.Valid(text) {
		return invalid(errors.New("the body is not one JSON value"))
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return invalid(decoder.Decode(body))
}

// invalid marks an error, if there is one, as the caller's mistake.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", books.ErrInvalid, err)
}

func controlError(status int, err error) reply {
	return reply{status, map[string]string{"error": err.Error()}}
}

// keyOf reads the key in a control's path. A UUID also finds the key that a dialect spells without hyphens.
func (s *Sandbox) keyOf(r *http.Request, kind books.Kind) string {
	key := r.PathValue("key")
	if len(s.books.History(kind, key)) == 0 && len(key) == 36 {
		return strings.ReplaceAll(key, "-", "")
	}
	return key
}

func (s *Sandbox) faultStatus() any {
	return map[string]any{"injected": s.Injected(), "down": s.faults.isDown(), "known": KnownFaults()}
}

func (s *Sandbox) postFaults(_ *http.Request, body struct {
	Plan
	Delay string `json:"delay"`
}) (any, error) {
	var err error
	if body.Delay != "" {
		if body.Plan.Delay, err = time.ParseDuration(body.Delay); err != nil {
			return nil, invalid(errors.New(`the delay must be a duration such as "500ms" or "15s"`))
		}
	}
	return s.faultStatus(), invalid(s.SetFaults(body.Plan))
}

func (s *Sandbox) postQuirks(_ *http.Request, body struct{ Quirks []Quirk }) (any, error) {
	return map[string][]Quirk{"quirks": append([]Quirk{}, body.Quirks...)}, invalid(s.SetQuirks(body.Quirks...))
}

func (s *Sandbox) postOutage(_ *http.Request, body struct{ Down *bool }) (any, error) {
	if body.Down == nil {
		return nil, invalid(errors.New(`send {"down": true} or {"down": false}`))
	}
	s.SetOutage(*body.Down)
	return s.faultStatus(), nil
}

func (s *Sandbox) postPayment(r *http.Request, body paymentBody) (any, error) {
	payment := books.Payment{Amount: body.amount()}
	if body.TaxID != "" {
		payer, err := pix.ParseTaxID(body.TaxID)
		if err != nil {
			return nil, invalid(fmt.Errorf("taxId: %w", err))
		}
		payment.Payer = string(payer)
	}
	if r.PathValue("key") == "" {
		return s.books.ReceivePix(payment)
	}
	return s.books.PayCharge(s.keyOf(r, books.Charge), payment)
}

func (s *Sandbox) getMovements(r *http.Request, _ nothing) (any, error) {
	var after uint64
	if text := r.URL.Query().Get("after"); text != "" {
		var err error
		if after, err = strconv.ParseUint(text, 10, 31); err != nil {
			return nil, invalid(errors.New("after must be the id of a movement"))
		}
	}
	movements := s.books.Movements(int(after))
	if movements == nil {
		movements = []books.Movement{}
	}
	return map[string]any{"movements": movements, "balance": s.books.Balance()}, nil
}
