package pix

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// A BR Code is a run of EMV fields: a two-digit id, a two-digit count of characters and a value.

const maxFieldLength = 99

var errFieldLayout = errors.New("a field of the BR Code is malformed or cut short")

// fieldWriter keeps the first error, so that fields can be nested in one expression.
type fieldWriter struct{ err error }

// field writes nothing for an empty value.
func (w *fieldWriter) field(id, value string) string {
	length := utf8.RuneCountInString(value)
	switch {
	case value == "" || w.err != nil:
		return ""
	case !utf8.ValidString(value):
		w.err = fmt.Errorf("field %s of the BR Code is not UTF-8", id)
	case length > maxFieldLength:
		w.err = fmt.Errorf("field %s of the BR Code has more than %d characters", id, maxFieldLength)
	}
	return fmt.Sprintf("%s%02d%s", id, length, value)
}

func readFields(text string) (map[string]string, error) {
	fields := map[string]string{}
	for rest := []rune(text); len(rest) > 0; {
		if len(rest) < 4 || !consistsOf(string(rest[:4]), isDigit) {
			return nil, errFieldLayout
		}
		id, end := string(rest[:2]), 4+int(rest[2]-'0')*10+int(rest[3]-'0')
		if end > len(rest) {
			return nil, errFieldLayout
		}
		// Two readers could each take a different amount or key.
		if _, repeated := fields[id]; repeated {
			return nil, fmt.Errorf("field %s of the BR Code is repeated", id)
		}
		fields[id], rest = string(rest[4:end]), rest[end:]
	}
	return fields, nil
}

// checksum is CRC-16/CCITT-FALSE in upper-case hex.
func checksum(text string) string {
	crc := uint16(0xFFFF)
	for i := range len(text) {
		crc ^= uint16(text[i]) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
	}
	return fmt.Sprintf("%04X", crc)
}
