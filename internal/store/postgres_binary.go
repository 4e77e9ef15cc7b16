package store

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
)

// Batches use five types, and spell them in PostgreSQL's binary format directly: the driver's general
// codecs would allocate for each of the millions of values that pass in a second.

// arguments is one statement's arguments. Its buffers serve again for the next.
type arguments struct {
	types  []uint32
	values [][]byte
	fields fields
}

func (a *arguments) resize(count int) {
	a.types = slices.Grow(a.types[:0], count)[:count]
	a.values = slices.Grow(a.values[:0], count)[:count]
	for i, value := range a.values {
		if value == nil {
			value = []byte{} // nil is NULL
		}
		a.values[i] = value[:0]
	}
}

// set takes a read's arguments.
func (a *arguments) set(args []any) {
	a.resize(len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case int64:
			a.types[i], a.values[i] = pgtype.Int8OID, binary.BigEndian.AppendUint64(a.values[i], uint64(arg))
		case string:
			a.types[i], a.values[i] = pgtype.TextOID, append(a.values[i], storable(arg)...)
		case []string:
			a.startArray(i, new(string), len(arg))
			for n := range arg {
				a.values[i] = appendElement(a.values[i], &arg[n])
			}
		case [][16]byte:
			a.startArray(i, new(uuid.UUID), len(arg))
			for n := range arg {
				a.values[i] = appendElement(a.values[i], (*uuid.UUID)(&arg[n]))
			}
		default:
			panic(fmt.Sprintf("store: a batch cannot send a %T", arg))
		}
	}
}

// setColumns takes a write's rows, as one array for each column that is not blank.
func (a *arguments) setColumns(w write) (v variant) {
	v, a.fields = w.gather(a.fields)
	a.resize(len(a.fields) / w.count)
	for i := range a.values {
		a.startArray(i, a.fields[i].value, w.count)
		for n := i; n < len(a.fields); n += len(a.values) {
			a.values[i] = appendElement(a.values[i], a.fields[n].value)
		}
	}
	return v
}

func (a *arguments) startArray(i int, like any, length int) {
	var element uint32
	switch like.(type) {
	case *int64:
		a.types[i], element = pgtype.Int8ArrayOID, pgtype.Int8OID
	case *string:
		a.types[i], element = pgtype.TextArrayOID, pgtype.TextOID
	case *bool:
		a.types[i], element = pgtype.BoolArrayOID, pgtype.BoolOID
	case *uuid.UUID:
		a.types[i], element = pgtype.UUIDArrayOID, pgtype.UUIDOID
	default:
		panic(fmt.Sprintf("store: a batch cannot send a %T", like))
	}
	const dimensions, hasNulls, lowerBound = 1, 0, 1
	for _, word := range [...]uint32{dimensions, hasNulls, element, uint32(length), lowerBound} {
		a.values[i] = binary.BigEndian.AppendUint32(a.values[i], word)
	}
}

// appendElement appends a value's length, and then the value.
func appendElement(array []byte, value any) []byte {
	switch value := value.(type) {
	case *int64:
		return binary.BigEndian.AppendUint64(append(array, 0, 0, 0, 8), uint64(*value))
	case *string:
		text := *value
		if text != "" {
			text = storable(text)
		}
		return append(binary.BigEndian.AppendUint32(array, uint32(len(text))), text...)
	case *bool:
		if *value {
			return append(array, 0, 0, 0, 1, 1)
		}
		return append(array, 0, 0, 0, 1, 0)
	default:
		return append(append(array, 0, 0, 0, 16), value.(*uuid.UUID)[:]...)
	}
}

func decodeRow(values [][]byte, targets []any) error {
	for i, value := range values {
		var fits bool
		switch target := targets[i].(type) {
		case *int64:
			if fits = len(value) == 8; fits {
				*target = int64(binary.BigEndian.Uint64(value))
			}
		case *string:
			// The last row's text is often this one's too, and then needs no copy.
			if fits = value != nil; *target != string(value) {
				*target = string(value)
			}
		case *bool:
			fits = len(value) == 1
			*target = fits && value[0] == 1
		case *uuid.UUID:
			fits = target.UnmarshalBinary(value) == nil
		case *secret:
			fits = target.Scan(value) == nil
		}
		if !fits {
			return fmt.Errorf("column %d of a stored row is not a %T", i+1, targets[i])
		}
	}
	return nil
}
