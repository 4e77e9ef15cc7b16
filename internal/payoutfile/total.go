package payoutfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pixonce/pixonce/pix"
)

// totals checks a file's own total rows against its payments.
type totals struct {
	sum, section pix.Amount // of every payment; of those since the last total row
	// A sheet's SUM counts the hidden rows that are skipped, and its SUBTOTAL does not. Either may be stated.
	skipped, skippedInSection pix.Amount
	payments                  int
	unknown                   bool // an amount could not be read, so no total can be judged
	stated                    []statedTotal
}

type statedTotal struct {
	line                     int
	amount, section, skipped pix.Amount
	partial                  bool // labelled a subtotal
}

var (
	// Labels are matched folded. A mere prefix would take the payee "Total Express" for one.
	totalLabel = regexp.MustCompile(
		`^(subtotal.*|((valor|grand)?total|totais|totals|soma|sum)(geral|apagar|lote|pagamentos|amount)?r?(\d.*)?)$`)
	totalWithAmount = regexp.MustCompile(`^(?i:(?:valor |grand )?total(?: geral)?|soma)[:\pZ]+((?:R\$\pZ*)?[\d.,]+[.,]\d\d)$`)
)

// count adds a payment; zero stands for an amount that could not be read.
func (t *totals) count(amount pix.Amount) {
	t.sum += amount
	t.section += amount
	t.payments++
	t.unknown = t.unknown || amount == 0
}

func (t *totals) countSkipped(amount pix.Amount) {
	t.skipped += amount
	t.skippedInSection += amount
	t.payments++
}

// addTotal takes the record if it is a total row, and reports whether it was.
func (t *table) addTotal(r record, last bool) bool {
	key, text := t.cell(r, fieldKey), t.cell(r, fieldAmount)
	if strings.Contains(key, "@") || key != "" && !isTotalLabel(key) {
		return false
	}
	filled := filledCells(r)
	at := slices.IndexFunc(filled, isTotalLabel)
	if at < 0 {
		return last && len(filled) == 1 && t.addBareTotal(r.line, text)
	}
	if text == "" || text == filled[at] {
		text = amountBeside(filled[at], filled[at+1:])
	}
	if text != "" && text != markUncalculated {
		amount, err := pix.ParseReais(text)
		if err != nil {
			t.refuse(r.line, "the total row cannot be checked: "+err.Error())
			return true
		}
		partial := strings.HasPrefix(fold(filled[at]), "subtotal")
		t.stated = append(t.stated, statedTotal{r.line, amount, t.section, t.skippedInSection, partial})
	} else {
		t.repair(r.line, "skipped a total row that has no amount to check")
	}
	t.section, t.skippedInSection = 0, 0
	return true
}

// addBareTotal takes what AutoSum leaves: the sum alone, on the last row.
func (t *table) addBareTotal(line int, text string) bool {
	amount, err := pix.ParseReais(text)
	if err != nil || t.payments < 2 || amount != t.sum && amount != t.sum+t.skipped {
		return false
	}
	t.repair(line, "skipped an amount with no key, as it is the total of the rows above")
	return true
}

func isTotalLabel(cell string) bool {
	return strings.ContainsAny(cell, "tTsS") && totalLabel.MatchString(fold(cell))
}

// amountBeside finds a total that is not in the amount column. It needs decimals, or it may be a count.
func amountBeside(label string, following []string) string {
	if match := totalWithAmount.FindStringSubmatch(label); match != nil {
		return match[1]
	}
	if len(following) == 1 && strings.ContainsAny(following[0], ".,") {
		return following[0]
	}
	return ""
}

// disagreements lets a total row close a section, but holds the last one to the whole file.
func (t *totals) disagreements() []Note {
	if t.unknown {
		return nil
	}
	var notes []Note
	for i, total := range t.stated {
		want, skipped := t.sum, t.skipped
		if total.partial || i < len(t.stated)-1 {
			want, skipped = total.section, total.skipped
		}
		if !slices.Contains([]pix.Amount{want, want + skipped, t.sum, t.sum + t.skipped}, total.amount) {
			notes = append(notes, Note{Line: total.line,
				Message: fmt.Sprintf("the total row says %s, but the payments add up to %s", total.amount, want)})
		}
	}
	return notes
}
