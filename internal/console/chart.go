package console

import (
	"fmt"
	"time"

	"github.com/pixonce/pixonce/internal/core"
	"github.com/pixonce/pixonce/pix"
)

// chart is laid out in percentages of its box, so that it stretches and its text does not.
type chart struct {
	Levels  []level
	Columns []column
	// Slot is a day's width, and Bar a bar's.
	Slot, Bar percent
}

type level struct {
	Y     percent
	Label string
}

type column struct {
	core.Day
	Date          time.Time
	X, Middle     percent
	InBar, OutBar bar
	Labelled      bool
}

type bar struct{ X, Y, Height percent }

type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

const chartLevels = 4

func (l language) drawChart(days []core.Day) chart {
	var highest pix.Amount
	for _, day := range days {
		highest = max(highest, day.In, day.Out)
	}
	step := roundStep(highest)
	slot := 100 / percent(len(days))
	drawn := chart{Slot: slot, Bar: slot * 0.34}
	for i := range chartLevels + 1 {
		drawn.Levels = append(drawn.Levels, level{100 - percent(i)*100/chartLevels, l.roughly(step * pix.Amount(i))})
	}
	rise := func(x percent, amount pix.Amount) bar {
		height := 100 * percent(amount) / percent(step*chartLevels)
		if amount > 0 {
			height = max(height, 1) // a small day must not look like an empty one
		}
		return bar{x, 100 - height, height}
	}
	for i, day := range days {
		x := slot * percent(i)
		drawn.Columns = append(drawn.Columns, column{
			Day: day, Date: core.StartOfDay(day.Number).UTC(), X: x, Middle: x + slot/2, Labelled: (len(days)-1-i)%7 == 0,
			InBar: rise(x+slot*0.14, day.In), OutBar: rise(x+slot*0.52, day.Out),
		})
	}
	return drawn
}

// roundStep gives the least round distance between levels at which the top one reaches an amount.
func roundStep(highest pix.Amount) pix.Amount {
	for power := pix.Amount(100); ; power *= 10 {
		for _, digit := range []pix.Amount{1, 2, 3, 5} {
			if digit*power*chartLevels >= highest {
				return digit * power
			}
		}
	}
}

// roughly writes an axis label: "R$ 20k".
func (l language) roughly(amount pix.Amount) string {
	const thousand, million = 1000, 1_000_000
	switch reais := int64(amount / 100); {
	case reais > 0 && reais%million == 0:
		return l.say("format.millions", number(reais/million))
	case reais > 0 && reais%thousand == 0:
		return l.say("format.thousands", number(reais/thousand))
	default:
		return "R$ " + number(reais)
	}
}
