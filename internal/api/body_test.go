package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/pixonce/pixonce/payment"
)

// validBodies have every field that their route takes.
var validBodies = map[string]string{
	"/v1/withdrawals": `{"externalId":"w","amount":1000,"pixKey":"` + cpf + `","pixKeyType":"cpf","taxId":"` + cpf +
		`","wallet":"ana","description":"x","metadata":{"a":1},"provider":"main"}`,
	"/v1/deposits":  `{"externalId":"w","amount":1000,"taxId":"` + cpf + `","wallet":"ana","expiresIn":60,"description":"x","metadata":{"a":1},"provider":"main"}`,
	"/v1/refunds":   `{"externalId":"w","endToEndId":"E12345678202701041200abcdefghijk","amount":1000,"description":"x","metadata":{"a":1}}`,
	"/v1/transfers": `{"externalId":"w","from":"@business","to":"ana","amount":1000,"description":"x","metadata":{"a":1}}`,
}

// with gives a body with one field set to a raw value, or removed.
func with(body, field, value string) string {
	fields := fieldsOf(body)
	delete(fields, field)
	rest := string(must(json.Marshal(fields)))
	if value == "" {
		return rest
	}
	return `{"` + field + `":` + value + "," + rest[1:]
}

func fieldsOf(body string) (fields map[string]json.RawMessage) {
	if err := json.Unmarshal([]byte(body), &fields); err != nil {
		panic(err)
	}
	return fields
}

var badValues = map[string][]string{
	"amount":      {"", "1.5", "1.0", "1e2", "1E2", `"100"`, "-1", "0", "-0", "01", "1000000000000", "9223372036854775808", "1" + strings.Repeat("0", 400)},
	"expiresIn":   {"0", "-1", "1.0", `"60"`, "2592001", "9223372036854775807"},
	"externalId":  {"", "7", `"-a"`, `"a b"`, `"ana@example.com"`, `"529.982.247-25"`, `"` + strings.Repeat("a", 101) + `"`},
	"pixKey":      {"", cpf, `"52998224726"`},
	"pixKeyType":  {"", `"CPF"`, `"iban"`},
	"taxId":       {`"52998224726"`},
	"endToEndId":  {""},
	"wallet":      {`"@suspense"`},
	"from":        {"", `"@suspense"`},
	"to":          {"", `"@business"`},
	"provider":    {`"other"`},
	"description": {`"a\u0000"`, `"` + strings.Repeat("é", 141) + `"`},
	"metadata": {`"text"`, "1", `{"a":1,"a":1}`, `{"a":[{"b":1,"\u0062":2}]}`, "{\"a\":\"\xff\"}", `{"a":"` + strings.Repeat("x", 4096) + `"}`,
		strings.Repeat(`{"a":`, 9) + "1" + strings.Repeat("}", 9), strings.Repeat("[", 20000)},
}

func TestBadBodiesNameTheirFieldAndStoreNothing(t *testing.T) {
	r := newRig(t)
	for path, body := range validBodies {
		refuses := func(body, field string) {
			t.Helper()
			p := r.post(path, body).refused(400, payment.InvalidRequest, field)
			if !strings.HasPrefix(p.Detail, field+": ") || strings.Contains(p.Detail, cpf) || strings.Contains(p.Detail, "Go ") || len(p.Detail) > 400 {
				t.Errorf("%s: the detail is %q", field, p.Detail)
			}
		}
		for field, value := range fieldsOf(body) {
			for _, bad := range append([]string{"null", `""`, "true", "[]", "\"a\xff\"", `"\ud800"`}, badValues[field]...) {
				refuses(with(body, field, bad), field)
			}
			refuses(`{"`+field+`":`+string(value)+","+body[1:], field)
			upper := strings.ToUpper(field)
			refuses(with(with(body, field, ""), upper, string(value)), upper)
		}
		refuses(with(body, "external_id", `"w"`), "external_id")
		refuses(with(body, "$schema", "null"), "$schema")
		refuses(with(body, strings.Repeat("x", 5000), "1"), strings.Repeat("x", 100))
		for _, whole := range []string{"", " ", "null", "[]", "1", "amount=1", "\ufeff" + body, body + body, body + "x", body[:len(body)-1]} {
			refuses(whole, "body")
		}
	}
	r.storedNothing()
	for _, path := range []string{"/v1/withdrawals", "/v1/deposits", "/v1/transfers"} {
		r.post(path, with(validBodies[path], "externalId", `"`+path[4:]+`"`)).is(201)
	}
}

// FuzzBodies holds the decoder to encoding/json: what it accepts must mean the same to both, and lose nothing.
func FuzzBodies(f *testing.F) {
	for body := range maps.Values(validBodies) {
		f.Add([]byte(body))
	}
	for field, values := range badValues {
		for _, value := range values[:len(values)-1] {
			f.Add([]byte(with(withdrawal("w"), field, value)))
		}
	}
	routes := new(server).routes()
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, rt := range routes {
			if rt.body == nil || rt.body.Kind() != reflect.Struct {
				continue
			}
			strict, lax := reflect.New(rt.body).Interface(), reflect.New(rt.body).Interface()
			if err := decodeStrictly(body, strict); err != nil {
				if refusal, ok := errors.AsType[*payment.Error](err); !ok || refusal.Code != payment.InvalidRequest || len(refusal.Fields) != 1 {
					t.Fatalf("%s: refused with %#v", rt.path, err)
				}
				continue
			}
			decoder := json.NewDecoder(bytes.NewReader(body))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(lax); err != nil || !json.Valid(body) || !reflect.DeepEqual(strict, lax) {
				t.Fatalf("%s: read %+v, where encoding/json reads %+v, %v", rt.path, strict, lax, err)
			}
			kept := fieldsOf(string(must(json.Marshal(strict))))
			for field, value := range fieldsOf(string(body)) {
				if kept[field] == nil && string(value) != "false" && value[0] != '[' {
					t.Fatalf("%s: accepted %q, and lost it", rt.path, field)
				}
			}
		}
	})
}
