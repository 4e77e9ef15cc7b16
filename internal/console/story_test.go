package console

import (
	"strings"
	"testing"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// stepsOf makes a step of each letter.
func stepsOf(letters string, first int64) (steps []core.Step) {
	kinds := map[rune]core.Step{
		's': {Source: payment.FromGateway, Type: payment.StepSent}, 'b': {Source: payment.FromReply, Type: payment.StepNoBalance},
		'n': {Source: payment.FromLookup, Type: payment.StepNoSuchKey}, 'w': {Source: payment.FromLookup, Type: payment.StepInProgress},
		'p': {Source: payment.FromLookup, Type: payment.StepPaid},
	}
	for i, letter := range letters {
		step := kinds[letter]
		step.Number = first + int64(i)
		step.At = core.TimeOf(time.Date(2027, 1, 4, 1, 0, int(step.Number), 0, time.UTC))
		steps = append(steps, step)
	}
	return steps
}

func TestAStoryFoldsWhatRepeats(t *testing.T) {
	const sent, waiting, paid = "Sent to the provider", "Asked the provider: still in progress", "Asked the provider: paid"
	for _, c := range []struct {
		opening, ending string
		want            []string
	}{
		{"swp", "", []string{sent, waiting, paid}},
		{"swwwwp", "", []string{sent, waiting + " 4 times, until 3 Jan 2027, 22:00:05", paid}},
		{"sbnsbnsbnsp", "", []string{sent, "The provider replied: our account lacks funds",
			"Asked the provider: it has no record of this These 3 steps happened 3 times, until 3 Jan 2027, 22:00:09", sent, paid}},
		{"sw", "p", []string{sent, waiting, "47 steps left out here; the API's timeline has them all", paid}},
	} {
		var got []string
		for _, told := range english.tell(&core.Operation{}, stepsOf(c.opening, 1), stepsOf(c.ending, 50), nil)[1:] {
			got = append(got, strings.TrimSpace(told.Text+" "+told.Note))
		}
		if strings.Join(got, "\n") != strings.Join(c.want, "\n") {
			t.Errorf("%s %s is told as\n%s", c.opening, c.ending, strings.Join(got, "\n"))
		}
	}
}

func TestAFailureIsNotTheWholeAnswerIfMoneyMoved(t *testing.T) {
	op := &core.Operation{Progress: core.Progress{Status: payment.Failed, Failure: payment.ProviderFailed}}
	if got := english.answer(op, &operationView{Events: []payment.Event{{Type: payment.PixUnmatched}}}); !strings.Contains(got, "suspense") {
		t.Error(got)
	}
}

func TestMaskTextLeavesOtherNumbers(t *testing.T) {
	const text = "NF 12345678901 of 2027-01-04 to @business, CNPJ 11.222.333/0001-81"
	if got := maskText(text); got != "NF 12345678901 of 2027-01-04 to @business, CNPJ **.222.333/****-**" {
		t.Error(got)
	}
}

func TestTheChartFitsAnyAmount(t *testing.T) {
	for amount := pix.Amount(0); amount < 1e16; amount = amount*3 + 1 {
		bar := english.drawChart([]core.Day{{In: amount}}).Columns[0].InBar
		if bar.Y < 0 || bar.Y+bar.Height > 100.001 || amount > 400 && bar.Height < 50 || amount > 0 && bar.Height < 1 {
			t.Errorf("%s is drawn as %v", amount, bar)
		}
	}
}

func TestMaskTextMasksPeopleHoweverTheyAreWritten(t *testing.T) {
	for _, written := range []string{
		"12.ABC.345/01DE-35", "12.abc.345/01de-35", "12ABC34501DE35", "11222333/0001-81", "112223330001-81", "11222333000181",
		"123.456.789-09", "123.456.789.09", "123 456 789 09", "123456789-09", "12345678909",
		"+5511987654321", "+55 11 98765-4321", "+55 (11) 9 8765-4321", "(11) 98765-4321", "011 98765-4321",
		"123 456 789-09", "123-456-789-09", "123456789/09", "11 222 333 0001 81",
	} {
		if got := maskText("to " + written + ", paid"); !strings.Contains(got, "*") || !strings.HasSuffix(got, ", paid") {
			t.Errorf("%s became %q", written, got)
		}
	}
}
