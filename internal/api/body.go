package api

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// Limits on a body, in bytes.
const (
	MaxBody        = 64 << 10
	MaxWebhookBody = 1 << 20
)

// read gives the body, whatever its Content-Type. One that declares too great a length is left unread.
func (c *call) read() (body []byte, err error) {
	limit := cmp.Or(c.route.maxBody, MaxBody)
	switch {
	case c.ContentLength > limit:
		err = &http.MaxBytesError{Limit: limit}
	case c.ContentLength >= 0:
		if err := c.payForBody(c.ContentLength); err != nil {
			return nil, err
		}
		body = make([]byte, c.ContentLength)
		_, err = io.ReadFull(c.Body, body)
	default:
		undeclared := http.MaxBytesReader(c.writer, c.Body, limit)
		if body, err = io.ReadAll(io.LimitReader(undeclared, freeBytes+1)); err == nil && len(body) > freeBytes {
			if err := c.payForBody(limit); err != nil {
				return nil, err
			}
			body, err = io.ReadAll(io.MultiReader(bytes.NewReader(body), undeclared))
		}
	}
	if c.bodyRead = err == nil; c.bodyRead {
		return body, nil
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, payment.Errorf(payment.TooLarge, "the body is larger than %d bytes", limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, payment.Errorf(requestTimeout, "the body did not arrive in time; repeat the request")
	}
	return nil, payment.Invalid("body", "did not arrive whole")
}

func (c *call) payForBody(bytes int64) error {
	const weight = 4 // for the body and what it is decoded into
	if bytes <= freeBytes {
		return nil
	}
	return c.bodyMemory.Take(weight * bytes)
}

// decode reads a JSON object into a struct, strictly. No field may be null, no string empty, and no
// integer less than 1: each would pass for a field that was left out.
func (c *call) decode(into any) error {
	body, err := c.read()
	if err != nil {
		return err
	}
	return decodeStrictly(body, into)
}

// decodeNothing is for a POST that takes no fields. It accepts what HTTP clients send for "nothing".
func (c *call) decodeNothing() error {
	body, err := c.read()
	if body = bytes.TrimSpace(body); err != nil || len(body) == 0 || string(body) == "null" {
		return err
	}
	return decodeStrictly(body, &struct{}{})
}

// Repeated names, other letter cases, invalid UTF-8 and trailing data are refused by default.
var strictly = json.JoinOptions(json.RejectUnknownMembers(true), json.WithUnmarshalers(json.UnmarshalFromFunc(decodeValue)))

func decodeStrictly(body []byte, into any) error {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return payment.Invalid("body", "must be a JSON object")
	}
	if err := json.Unmarshal(body, into, strictly); err != nil {
		return explain(err, into)
	}
	return nil
}

// complaint says what is wrong with a value, without quoting it.
type complaint string

func (c complaint) Error() string { return string(c) }

// decodeValue decodes strings and integers, and leaves the rest to the library.
func decodeValue(decoder *jsontext.Decoder, into any) error {
	target := reflect.ValueOf(into).Elem()
	if decoder.PeekKind() != 'n' && target.Kind() != reflect.String && !target.CanInt() {
		return errors.ErrUnsupported
	}
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	kind, text := token.Kind(), token.String()
	switch {
	case kind == 'n':
		return complaint("is null; give it a value, or leave it out if it is optional")
	case target.CanInt():
		n, err := strconv.ParseInt(text, 10, target.Type().Bits())
		if kind != '0' || err != nil || n < 1 {
			return integerComplaint(target.Type())
		}
		target.SetInt(n)
	case kind != '"':
		return complaint("must be a string")
	case text == "":
		return complaint("is empty; give it a value, or leave it out if it is optional")
	default:
		target.SetString(text)
	}
	return nil
}

func integerComplaint(t reflect.Type) complaint {
	const plain = "written with no quotes, decimal point or exponent"
	if t == reflect.TypeFor[pix.Amount]() {
		return complaint("must be a whole number of centavos from 1 to " + strconv.FormatInt(int64(pix.MaxAmount), 10) + ", " + plain)
	}
	return "must be a whole number above zero and within its limit, " + plain
}

// explain words the decoder's error for a caller. The library's own messages name Go types.
func explain(err error, into any) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return payment.Invalid(fieldAt(syntax.JSONPointer), "%q is given twice", clip(syntax.JSONPointer.LastToken()))
		}
		return payment.Invalid(fieldAt(syntax.JSONPointer), "is not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return payment.Invalid("body", "is not valid JSON")
	}
	field := fieldAt(semantic.JSONPointer)
	if why, ok := errors.AsType[complaint](err); ok {
		return payment.Invalid(field, "%s", why)
	}
	if !errors.Is(err, json.ErrUnknownName) {
		return payment.Invalid(field, "has the wrong type or form")
	}
	var known []string
	for _, f := range reflect.VisibleFields(cmp.Or(semantic.GoType, reflect.TypeOf(into).Elem())) {
		if name := jsonName(f); name != "" {
			known = append(known, name)
		}
	}
	return payment.Invalid(field, "is not a field of this request, which takes %s", listed(known))
}

// fieldAt names the field that a pointer leads to. What lies inside metadata is no field of ours.
func fieldAt(pointer jsontext.Pointer) string {
	var parts []string
	for part := range pointer.Tokens() {
		if parts = append(parts, part); part == "metadata" {
			break
		}
	}
	return cmp.Or(clip(strings.Join(parts, ".")), "body")
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return strings.TrimPrefix(name, "-")
}

// clip bounds a name that came from the caller.
func clip(name string) string {
	const longest = 100
	return strings.ToValidUTF8(name[:min(len(name), longest)], "")
}

func listed(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
