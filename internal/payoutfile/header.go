package payoutfile

import (
	"cmp"
	"fmt"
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

const (
	headerSearchRows = 100
	// maxRecords is enough to see that a file is past MaxRows, wherever its header is.
	maxRecords = headerSearchRows + MaxRows + 1
)

// Titles match whole, never in part: "Valor (centavos)" is not reais, and "ID do vendedor" is not a payment's id.
var fieldsByTitle = byFoldedName(map[field][]string{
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

// header is the row that names the columns.
type header struct {
	record
	index          int           // among the file's records
	columns        map[field]int // from 0
	width          int           // up to its last title
	clash          string        // set if two titles name one field
	commaSeparated bool
}

// findHeader gives the first complete header, or else the row that came nearest.
func findHeader(records []record) header {
	var nearest header
	for i, candidate := range records[:min(len(records), headerSearchRows)] {
		found := asHeader(candidate)
		if found.index = i; found.complete() {
			return found
		}
		nearest = nearer(nearest, found)
	}
	return nearest
}

func asHeader(candidate record) header {
	h := header{record: candidate, columns: map[field]int{}}
	for column, title := range candidate.cells {
		if title != "" {
			h.width = column + 1
		}
		name, known := fieldsByTitle[fold(title)]
		if !known {
			continue
		}
		if earlier, taken := h.columns[name]; taken {
			h.clash = fmt.Sprintf("columns %d and %d both give %s: rename or remove one", earlier+1, column+1, name)
		}
		h.columns[name] = column
	}
	return h
}

func nearer(a, b header) header {
	if a.line == 0 || len(b.columns) > len(a.columns) {
		return b
	}
	return a
}

func (h header) has(name field) bool {
	_, found := h.columns[name]
	return found
}

func (h header) complete() bool { return h.has(fieldKey) && h.has(fieldAmount) }

// refusal explains why an incomplete header will not do.
func (h header) refusal() File {
	const key, amount = `"Chave Pix" (or "pixKey")`, `"Valor" (or "amount"), in reais`
	switch {
	case h.line == 0:
		return refusedFile(1, "the file is empty")
	case h.has(fieldKey):
		return refusedFile(h.line, "the header has no column "+amount)
	case h.has(fieldAmount):
		return refusedFile(h.line, "the header has no column "+key)
	}
	return refusedFile(h.line, cmp.Or(h.fault, fmt.Sprintf(
		"no header in the first %d rows: it needs the columns %s and %s, separated in CSV by ; , | or a tab",
		headerSearchRows, key, amount)))
}

// cell gives a record's text for a field; empty if the file or the record lacks it.
func (h header) cell(r record, name field) string {
	if column, found := h.columns[name]; found && column < len(r.cells) {
		return r.cells[column]
	}
	return ""
}

// repeatedBy reports whether a record is the header again, as after a page break.
func (h header) repeatedBy(r record) bool {
	return len(r.cells) >= h.width && slices.Equal(r.cells[:h.width], h.cells[:h.width])
}

// fold keeps of a name only what matters: no case, accent, punctuation or preposition.
func fold(name string) string {
	const longestName = 80
	if len(name) > longestName {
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

// trimCells trims in place, and reports whether any cell holds something.
func trimCells(cells []string) (filled bool) {
	for i, cell := range cells {
		cells[i] = strings.TrimFunc(cell, func(r rune) bool {
			return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) || r == '\x1A'
		})
		filled = filled || cells[i] != ""
	}
	return filled
}
