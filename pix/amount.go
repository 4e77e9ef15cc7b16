package pix

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Amount is a sum of money in centavos.
type Amount int64

// MaxAmount is the most that one Pix can carry: ten digits of reais.
const MaxAmount Amount = 999_999_999_999

var (
	// ErrAmbiguousAmount refuses a text such as "1.234", whose two readings are a thousand times apart.
	ErrAmbiguousAmount = errors.New("the amount is ambiguous: a separator before three digits may mark " +
		"thousands or decimals; write it with two decimals")
	// ErrAmountTooLarge refuses an amount above MaxAmount.
	ErrAmountTooLarge = errors.New("the amount is above " + MaxAmount.String())
	// ErrAmountDecimals refuses an amount that is finer than a centavo.
	ErrAmountDecimals = errors.New("the amount has more than two decimals")
	// ErrOverflow refuses a sum that does not fit in an Amount.
	ErrOverflow = errors.New("the sum of the amounts overflows")

	errAmountEmpty    = errors.New("the amount is empty")
	errAmountSigned   = errors.New("the amount must not be negative or have a sign")
	errAmountGrouping = errors.New("the amount's thousands separators are misplaced")
	errAmountSyntax   = errors.New("the amount is not a plain decimal number")
)

// ParseDecimal reads reais as providers write them: digits, then optionally a
// dot and one or two decimals. It never rounds.
func ParseDecimal(text string) (Amount, error) {
	if err := checkUnsigned(text); err != nil {
		return 0, err
	}
	reais, decimals, found := strings.Cut(text, ".")
	if !found {
		decimals = "0"
	}
	return fromDigits(reais, decimals)
}

// ParseReais reads reais as people type them: "R$ 1.234,56", "1,234.56",
// "1234.56" or "10". It refuses "1.234" and "1,234" with ErrAmbiguousAmount.
func ParseReais(text string) (Amount, error) {
	text = trim(text)
	if len(text) >= 2 && strings.EqualFold(text[:2], "R$") {
		text = trim(text[2:])
	}
	if err := checkUnsigned(text); err != nil {
		return 0, err
	}
	if strings.ContainsAny(text, " \u00a0\u202f") {
		return parseSpaced(text)
	}
	last := strings.LastIndexAny(text, ".,")
	if last < 0 {
		return fromDigits(text, "0")
	}
	whole, mark, decimals := text[:last], text[last:last+1], text[last+1:]
	thousands := "."
	if mark == "." {
		thousands = ","
	}
	switch {
	case strings.Contains(whole, mark): // A decimal mark cannot repeat.
		whole, thousands, decimals = text, mark, "0"
	case len(decimals) == 3 && consistsOf(decimals, isDigit) && isLeadingGroup(whole):
		return 0, ErrAmbiguousAmount
	case len(decimals) > 3, len(decimals) == 3 && strings.Contains(whole, thousands):
		// Databases export "150,0000". Three digits alone could still be thousands.
		decimals = decimals[:2] + strings.TrimRight(decimals[2:], "0")
	}
	reais, err := ungroup(whole, thousands)
	if err != nil {
		return 0, err
	}
	return fromDigits(reais, decimals)
}

// parseSpaced reads thousands that are set apart by spaces, as in "1 234,56".
func parseSpaced(text string) (Amount, error) {
	text = strings.Replace(strings.Join(strings.Fields(text), " "), ",", ".", 1)
	whole, _, _ := strings.Cut(text, ".")
	reais, err := ungroup(whole, " ")
	if err != nil {
		return 0, err
	}
	return ParseDecimal(reais + text[len(whole):])
}

func checkUnsigned(text string) error {
	switch {
	case text == "":
		return errAmountEmpty
	case text[0] == '-' || text[0] == '+':
		return errAmountSigned
	}
	return nil
}

func isLeadingGroup(group string) bool {
	return len(group) <= 3 && consistsOf(group, isDigit) && group[0] != '0'
}

// ungroup removes thousands separators, provided that each is in its place.
func ungroup(whole, separator string) (string, error) {
	first, rest, found := strings.Cut(whole, separator)
	if !found {
		return whole, nil
	}
	digits := strings.ReplaceAll(whole, separator, "")
	if !consistsOf(digits, isDigit) {
		return "", errAmountSyntax
	}
	for group := range strings.SplitSeq(rest, separator) {
		if len(group) != 3 || !isLeadingGroup(first) {
			return "", errAmountGrouping
		}
	}
	return digits, nil
}

func fromDigits(reais, decimals string) (Amount, error) {
	if !consistsOf(reais, isDigit) || !consistsOf(decimals, isDigit) {
		return 0, errAmountSyntax
	}
	if len(decimals) > 2 {
		return 0, ErrAmountDecimals
	}
	var amount Amount
	for _, digit := range reais {
		if amount = amount*10 + Amount(digit-'0')*100; amount > MaxAmount {
			return 0, ErrAmountTooLarge
		}
	}
	amount += Amount(decimals[0]-'0') * 10
	if len(decimals) == 2 {
		amount += Amount(decimals[1] - '0')
	}
	return amount, nil
}

// Add returns a+b, or ErrOverflow. A sum, such as a balance, may exceed MaxAmount.
func (a Amount) Add(b Amount) (Amount, error) {
	sum := a + b
	if (sum < a) != (b < 0) {
		return 0, ErrOverflow
	}
	return sum, nil
}

// Decimal writes the amount as providers expect it: "1234.56".
func (a Amount) Decimal() string {
	sign, reais, centavos := a.parts()
	return sign + reais + "." + centavos
}

// String writes the amount as Brazilians read it: "R$ 1.234,56" or "-R$ 0,50".
func (a Amount) String() string {
	sign, reais, centavos := a.parts()
	for i := len(reais) - 3; i > 0; i -= 3 {
		reais = reais[:i] + "." + reais[i:]
	}
	return sign + "R$ " + reais + "," + centavos
}

func (a Amount) parts() (sign, reais, centavos string) {
	whole, fraction := int64(a/100), int64(a%100)
	if a < 0 {
		sign, whole, fraction = "-", -whole, -fraction
	}
	return sign, strconv.FormatInt(whole, 10), fmt.Sprintf("%02d", fraction)
}
