package apipix_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/apipix"
)

func TestSpellings(t *testing.T) {
	const other = "0b0d1c523f0e4a559a530c6f1f1b7e21"
	for callersID, want := range map[string][]string{
		"saque1001":                    {"saque1001"},
		strings.Repeat("a", 35):        {strings.Repeat("a", 35)},
		other:                          {other},
		uuid.MustParse(other).String(): {other},
		strings.ToUpper(key.String()):  {strings.ToUpper(id)},
		key.String():                   nil,
		id:                             nil,
		"saque-1001":                   nil,
		"urn:uuid:" + uuid.NewString(): nil,
		strings.Repeat("a", 36):        nil,
	} {
		if got := apipix.Spellings(callersID, key); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", callersID, got, want)
		}
	}
}

func TestSpelledRefundIsFoundWithoutItsOriginal(t *testing.T) {
	api := answering(t, 200, `{"parametros":{"paginacao":{"quantidadeDePaginas":1,"quantidadeTotalDeItens":1}},"pix":[
		{"endToEndId":"E1","txid":"sale1","valor":"9.00","devolucoes":[
			{"id":"r1","rtrId":"D1","valor":"1.00","status":"EM_PROCESSAMENTO"},
			{"id":"r2","rtrId":"D2","valor":"two","status":"DEVOLVIDO"},
			{"id":"`+id+`","rtrId":"D3","valor":"3.00","status":"DEVOLVIDO"}]}]}`)
	for spelling, want := range map[string]provider.Outcome{
		"r1": provider.Found, "r2": provider.Unreadable, "r": provider.NoSuchKey, "R1": provider.NoSuchKey, "sale1": provider.NoSuchKey,
	} {
		got := api.Lookup(t.Context(), provider.Order{Kind: payment.Refund, Key: key, Spelling: spelling, Since: time.Now()})
		if got.Outcome != want || (want == provider.Found && (got.Record.Amount != 100 || got.Record.Original != "E1")) {
			t.Errorf("%s: got %+v", spelling, got)
		}
	}
}

func TestAnswerAboutAnotherIDIsUnclear(t *testing.T) {
	refund := answering(t, 200, `{"id":"`+id+`","rtrId":"D1","valor":"1.00","status":"DEVOLVIDO"}`)
	order := provider.Order{Kind: payment.Refund, Key: key, Spelling: "r1", Original: "E1"}
	if got := refund.Lookup(t.Context(), order); got.Outcome != provider.Unclear {
		t.Errorf("a refund: got %+v", got)
	}
	received := answering(t, 200, `{"endToEndId":"E2","valor":"1.00"}`)
	if got := received.FindPix(t.Context(), "E1"); len(got) != 1 || got[0].Outcome != provider.Unclear {
		t.Errorf("a Pix: got %+v", got)
	}
}
