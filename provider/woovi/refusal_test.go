package woovi_test

import (
	"strings"
	"testing"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/woovi"
	"github.com/pixonce/pixonce/sandbox"
	"github.com/pixonce/pixonce/sandbox/books"
)

func TestOnlyAClearRefusalOfTheContentRefuses(t *testing.T) {
	const refused, unavailable, unclear = provider.Refused, provider.Unavailable, provider.Unclear
	// Each answer's outcome for a withdrawal, a deposit and a refund.
	for text, want := range map[string][3]provider.Outcome{
		"PIX_KEY_INFO_NOT_FOUND":                                    {refused, refused, refused},
		"INVALID_PIX_KEY":                                           {refused, refused, refused},
		"ENTRY_ASSOCIATED_WITH_RESTRICTED_ACCOUNT_OR_USER":          {refused, refused, refused},
		"Chave pix informada não encontrada/registrada em um banco": {refused, unclear, unclear},
		"Chave pix inválida":                                        {refused, unclear, unclear},
		"Pix key related to an account suspected of fraud":          {refused, unclear, unclear},
		"Valor maior que o da transação":                            {unclear, unclear, refused},
		"Value must be positive":                                    {refused, refused, refused},

		"Error verifying pix key":                                 {unavailable, unclear, unclear},
		"Erro ao consultar informações da chave pix do pagamento": {unavailable, unclear, unclear},
		"PIX_KEY_INFO_ERROR":                                      {unavailable, unavailable, unavailable},
		"ALIAS_LIMIT_ERROR":                                       {unavailable, unavailable, unavailable},
		"REACH_TRANSFER_LIMIT":                                    {unavailable, unavailable, unavailable},
		"Valor excede o limite diário":                            {unavailable, unavailable, unavailable},
		"This feature is not enabled for your company":            {unavailable, unavailable, unavailable},

		"PAY_PIX_KEY_ERROR":                {unclear, unclear, unclear},
		"Tempo limite excedido":            {unclear, unclear, unclear},
		"Ocorreu um erro. Tente novamente": {unclear, unclear, unclear},
		"Something that nobody has seen":   {unclear, unclear, unclear},
		"":                                 {unclear, unclear, unclear},
	} {
		answers := []string{`400 {"error":"` + text + `"}`}
		if strings.Contains(text, "_") {
			answers = append(answers, `400 {"error":"Valor inválido","errorCode":"`+text+`"}`)
		}
		for _, answer := range answers {
			answer = strings.ReplaceAll(answer, `KEY"`, `KE\u0059"`) // The mock would put the test's key there.
			m := newMock(t, script{create: answer, "POST /charge": answer, "POST /refund": answer})
			for i, kind := range []payment.Kind{payment.Withdrawal, payment.Deposit, payment.Refund} {
				if got := m.Send(t.Context(), orderOf(kind)); got.Outcome != want[i] {
					t.Errorf("%s, for a %s: got %s, want %s", answer, kind, tell(got), outcomes[want[i]])
				}
			}
		}
	}
}

func TestADescriptionIsFoldedToWhatWooviTakes(t *testing.T) {
	for description, want := range map[string]string{
		"Doação — “Loja d’Ana” nº 7…": `Doação - "Loja d'Ana" nº 7...`,
		"🎉 Pedido ❤️ 7\n©\u00a02027":  "Pedido 7 2027",
		"Sa\u0303o Paulo":             "São Paulo",
		"🎉":                           "",
		strings.Repeat("…", 140):      strings.Repeat(".", 140),
	} {
		s := newSandbox(t, sandbox.Options{})
		adapter := must(woovi.New(configFor(serve(t, s))))
		for kind, held := range map[payment.Kind]books.Kind{payment.Deposit: books.Charge, payment.Withdrawal: books.Payout} {
			order := orderOf(kind)
			order.Description = description
			seen := adapter.Send(t.Context(), order)
			if record, made := s.Books().Lookup(held, keyText); !made || record.Description != want {
				t.Errorf("%q became %q: %s", description, record.Description, seen.Detail)
			}
		}
	}
}
