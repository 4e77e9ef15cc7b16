package pix_test

import (
	"errors"
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/pixonce/pixonce/pix"
)

func TestParseDecimal(t *testing.T) {
	checkParser(t, pix.ParseDecimal, map[string]pix.Amount{
		"198": 19800, "39.9": 3990, "19.99": 1999, "0": 0, "0.01": 1, "007.50": 750, "9999999999.99": pix.MaxAmount,
	}, map[string][]string{
		"empty":               {""},
		"sign":                {"-1", "+1"},
		"more than two":       {"1.005", "1.500"},
		"not a plain decimal": {"1,98", "1e2", "1.", ".5", " 1", "1.2.3", "NaN", "１", "1_0"},
		"above":               {"10000000000", "18446744073709551617"},
	})
}

func TestParseReais(t *testing.T) {
	checkParser(t, pix.ParseReais, map[string]pix.Amount{
		"R$ 1.234,56": 123456, "r$\u00a01234,5": 123450, "1234.56": 123456, "1,234.56": 123456, " 10 ": 1000,
		"1.234.567": 123456700, "1,234,567": 123456700, "0,01": 1, "R$9.999.999.999,99": pix.MaxAmount,
		"275,5000": 27550, "1.234,560": 123456, "80.000000": 8000, "1 234,56": 123456, "1\u202f234\u202f567.5": 123456750,
	}, map[string][]string{
		"ambiguous":           {"1.234", "1,234", "R$ 100.000"},
		"more than two":       {"0,123", "1234.567", "1.234,567", "1,2345", "1,2301", "1234,500"},
		"misplaced":           {"12.34,56", "1.2.3", "1234.567,89", "0.123,45", "1,234,56", "10 50", "1 23,45"},
		"sign":                {"-10", "-R$ 10", "R$ -10"},
		"empty":               {"", "R$"},
		"above":               {"10.000.000.000,00"},
		"not a plain decimal": {"US$ 10", "(10,00)", "1,23457E+13", "10,", "dez", "1,2.3,4", "10%"},
	})
}

func TestAmountIsWritten(t *testing.T) {
	for amount, want := range map[pix.Amount][2]string{
		0:             {"0.00", "R$ 0,00"},
		-50:           {"-0.50", "-R$ 0,50"},
		99999:         {"999.99", "R$ 999,99"},
		123456:        {"1234.56", "R$ 1.234,56"},
		math.MinInt64: {"-92233720368547758.08", "-R$ 92.233.720.368.547.758,08"},
	} {
		if got := [2]string{amount.Decimal(), amount.String()}; got != want {
			t.Errorf("%d is written %q, want %q", amount, got, want)
		}
	}
}

func TestAmountsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amount := pix.Amount(rapid.Int64Range(0, int64(pix.MaxAmount)).Draw(t, "amount"))
		wire, wireErr := pix.ParseDecimal(amount.Decimal())
		typed, typedErr := pix.ParseReais(amount.String())
		plain, plainErr := pix.ParseReais(amount.Decimal())
		if err := errors.Join(wireErr, typedErr, plainErr); err != nil || wire != amount || typed != amount || plain != amount {
			t.Fatalf("%d read back as %d, %d and %d: %v", amount, wire, typed, plain, err)
		}
	})
}

func TestAddIsExactOrRefused(t *testing.T) {
	edges := rapid.OneOf(rapid.Int64(), rapid.SampledFrom([]int64{math.MinInt64, -1, 0, 1, math.MaxInt64}))
	rapid.Check(t, func(t *rapid.T) {
		a, b := edges.Draw(t, "a"), edges.Draw(t, "b")
		want := new(big.Int).Add(big.NewInt(a), big.NewInt(b))
		got, err := pix.Amount(a).Add(pix.Amount(b))
		if errors.Is(err, pix.ErrOverflow) == want.IsInt64() || err == nil && int64(got) != want.Int64() {
			t.Fatalf("got %d, %v; want %s", got, err, want)
		}
	})
}

func FuzzAmount(f *testing.F) {
	for _, seed := range []string{"19.99", "R$ 1.234,56", "1,234", "1e2", "1 000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		typed, typedErr := pix.ParseReais(text)
		if typed < 0 || typed > pix.MaxAmount {
			t.Fatalf("read %d", typed)
		}
		wire, err := pix.ParseDecimal(text)
		if err != nil {
			return
		}
		exact, _ := new(big.Rat).SetString(text)
		if exact.Cmp(big.NewRat(int64(wire), 100)) != 0 || typedErr != nil || typed != wire {
			t.Fatalf("read %d from the wire and %d, %v as typed", wire, typed, typedErr)
		}
	})
}
