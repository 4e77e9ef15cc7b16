package apipix

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"github.com/pixonce/pixonce/provider/wire"
)

// Time is a "horario": a time, or an object with the times of request and settlement, of which it
// takes the latter if there is one. One that is not understood is zero.
type Time struct{ time.Time }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(data []byte) error {
	var stages struct {
		Requested string `json:"solicitacao"`
		Settled   string `json:"liquidacao"`
	}
	if json.Unmarshal(data, &stages.Settled) != nil {
		_ = json.Unmarshal(data, &stages) // a time must not hold up the money
	}
	t.Time = wire.Time(cmp.Or(stages.Settled, stages.Requested))
	return nil
}

// Returns is a "devolucoes" list, each item still unread. The standard's own webhook example has a
// lone object in its place.
type Returns []json.RawMessage

// UnmarshalJSON implements json.Unmarshaler.
func (r *Returns) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*[]json.RawMessage)(r)) != nil {
		*r = Returns{bytes.Clone(data)}
	}
	return nil
}
