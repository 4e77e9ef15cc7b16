package payoutfile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// field is a column that pixonce understands, by its English name.
type field string

const (
	fieldID          field = "externalId"
	fieldKey         field = "pixKey"
	fieldKeyType     field = "pixKeyType"
	fieldAmount      field = "amount"
	fieldDescription field = "description"
	fieldTaxID       field = "taxId"
	fieldWallet      field = "wallet"
)

var fields = []field{fieldKey, fieldAmount, fieldKeyType, fieldID, fieldWallet, fieldDescription, fieldTaxID}

// Fields names what a column can be read as.
func Fields() (names []string) {
	for _, name := range fields {
		names = append(names, string(name))
	}
	return names
}

// Titles match whole, never in part: "Valor (centavos)" is not reais, and "ID do vendedor" is not a payment's id.

// originalTitles decide the ids of rows, so this list and fold are fixed for good. Add to laterTitles.
var originalTitles = byFoldedName(map[field][]string{
	fieldID:      {"externalId", "ID", "ID externo", "ID do pagamento", "Payment ID"},
	fieldKey:     {"pixKey", "Chave Pix", "Chave", "Key", "Pix"},
	fieldKeyType: {"pixKeyType", "Tipo de chave", "Tipo de chave Pix", "Key type"},
	fieldAmount: {"amount", "Valor", "Valor (R$)", "Valor em R$", "Valor em reais", "Valor (reais)", "Valor (BRL)",
		"Valor a pagar", "Valor do pagamento", "Amount (R$)", "Amount (BRL)"},
	fieldDescription: {"description", "Descrição", "Mensagem", "Message"},
	fieldTaxID: {"taxId", "CPF/CNPJ", "CNPJ/CPF", "CPF ou CNPJ", "CPF", "CNPJ", "Documento",
		"CPF/CNPJ do favorecido", "CPF/CNPJ do beneficiário"},
	fieldWallet: {"wallet", "Carteira", "Carteira de origem", "ID da carteira", "Wallet ID", "Source wallet"},
})

var laterTitles = byFoldedName(map[field][]string{
	fieldID: {"ID integração", "Identificador externo", "Correlation ID", "Idempotency key"},
	fieldKey: {"Chave Pix do recebedor", "Chave Pix do favorecido", "Chave Pix do beneficiário", "Chave Pix do destinatário",
		"Chave Pix do vendedor", "Chave Pix de destino", "Chave do recebedor", "Chave do favorecido", "paymentKey"},
	fieldAmount:      {"Valor do Pix", "Valor da transferência", "Valor do repasse"},
	fieldDescription: {"Descrição Pix", "Descrição do pagamento", "Mensagem Pix"},
	fieldTaxID:       {"CPF/CNPJ do recebedor", "CPF/CNPJ do destinatário"},
	fieldWallet:      {"Carteira do vendedor", "Carteira da loja", "Seller wallet"},
})

// harmlessTitles name a payee or hold a remark. A bare "Vendedor" or "Loja" is not here: it may be a wallet.
var harmlessTitles = byFoldedName(map[bool][]string{true: {
	"Nome", "Nome completo", "Razão social", "Favorecido", "Beneficiário", "Recebedor", "Destinatário",
	"Nome do favorecido", "Nome do beneficiário", "Nome do recebedor", "Nome do destinatário", "Nome do vendedor",
	"Name", "Full name", "Payee", "Payee name",
	"Obs", "Observação", "Observações", "Comentário", "Comentários",
	"Note", "Notes", "Remark", "Remarks", "Comment", "Comments",
}})

var (
	// otherUnit is lost in folding, which would read "Valor (%)" as reais.
	otherUnit = regexp.MustCompile(`[%€£¥¢]|(^|[^Rr])\$`)
	// paymentStatus makes a remark bear on the payment.
	paymentStatus = regexp.MustCompile(`(?i)^(j[aá] )?(pag[oa]|cancelad[oa]|estornad[oa]|paid|cancell?ed|n[aã]o pagar|do not pay)\b`)
	// damagedAccents is what accented letters become when a file is read in another encoding than its own.
	damagedAccents = regexp.MustCompile(`[\x{80}-\x{9F}\x{FFFD}‹›ŽžŒœŠšŸ‡†ˆ‰ƒ„]|Ã[\x{A0}-\x{BF}]`)
)

// fieldOfTitle gives "" for a title that names no field.
func fieldOfTitle(title string) field {
	folded := fold(title)
	name, known := originalTitles[folded]
	if !known {
		name = laterTitles[folded]
	}
	if name == "" || otherUnit.MatchString(title) {
		return ""
	}
	return name
}

// fold keeps of a name only what matters: no case, accent, punctuation or preposition.
func fold(name string) string {
	const longestName = 80
	if name == "" || len(name) > longestName {
		return ""
	}
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(name))
	words := strings.FieldsFunc(plain, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.Join(slices.DeleteFunc(words, func(word string) bool {
		return slices.Contains([]string{"de", "da", "do", "opcional", "optional", "obrigatorio", "required"}, word)
	}), "")
}

func byFoldedName[T comparable](names map[T][]string) map[string]T {
	index := map[string]T{}
	for value, spellings := range names {
		for _, spelling := range spellings {
			index[fold(spelling)] = value
		}
	}
	return index
}
