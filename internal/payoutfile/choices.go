package payoutfile

import (
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/pixonce/pixonce/payment"
)

// choices is a payment.BatchChoices that has been checked.
type choices struct {
	sheet         string
	mapped        map[field]string
	ignored       map[string]bool // by columnName
	ignoredFolded map[string]bool
	hiddenRows    payment.HiddenRowsChoice
}

// CheckChoices refuses choices that no file could satisfy.
func CheckChoices(given payment.BatchChoices) error {
	_, err := parseChoices(given)
	return err
}

func parseChoices(given payment.BatchChoices) (choices, error) {
	c := choices{
		sheet: trim(given.Sheet), hiddenRows: given.HiddenRows,
		mapped: map[field]string{}, ignored: map[string]bool{}, ignoredFolded: map[string]bool{},
	}
	if c.hiddenRows != "" && c.hiddenRows != payment.SkipHiddenRows && c.hiddenRows != payment.PayHiddenRows {
		return c, payment.Invalid("hiddenRows", "must be skip or pay")
	}
	for _, title := range given.IgnoreColumns {
		c.ignored[columnName(title)] = true
		c.ignoredFolded[fold(title)] = fold(title) != ""
	}
	for _, pair := range given.Columns {
		left, title, _ := strings.Cut(pair, "=")
		name, title := fieldOfTitle(left), trim(title)
		switch {
		case name == "" || title == "":
			return c, payment.Invalid("column", "must be FIELD=TITLE, where the field is one of %s", strings.Join(Fields(), ", "))
		case c.mapped[name] != "" && c.mapped[name] != title:
			return c, payment.Invalid("column", "two columns are chosen for %s", name)
		case c.ignored[columnName(title)]:
			return c, payment.Invalid("column", "%s is both read and ignored", strconv.Quote(title))
		}
		c.mapped[name] = title
	}
	return c, nil
}

// columnName is a title as a person may type it: in any case, and with any spacing. It keeps punctuation,
// since ignoring "Valor %" must not ignore "Valor".
func columnName(title string) string {
	return strings.ToLower(norm.NFC.String(strings.Join(strings.Fields(trim(title)), " ")))
}

// placeName names a column that has no title of its own.
func placeName(column int) string { return "#" + strconv.Itoa(column+1) }

// columnsNamed finds the columns that a person means by a name. Accents and punctuation count only where
// they tell two titles apart.
func columnsNamed(titles []string, name string) (columns []int) {
	exact, folded := columnName(name), fold(name)
	for _, matches := range []func(column int) bool{
		func(column int) bool {
			return len(titles[column]) <= longestTitle && columnName(titles[column]) == exact
		},
		func(column int) bool { return strings.HasPrefix(exact, "#") && placeName(column) == exact },
		func(column int) bool { return folded != "" && fold(titles[column]) == folded },
	} {
		for column := range titles {
			if matches(column) {
				columns = append(columns, column)
			}
		}
		if len(columns) > 0 {
			break
		}
	}
	return columns
}

// ignores overlooks accents and punctuation only in a title that would not be read anyway, and has no unit.
func (c choices) ignores(title string, column int) bool {
	switch {
	case len(c.ignored) == 0:
		return false
	case c.ignored[placeName(column)]:
		return true
	case title == "" || len(title) > longestTitle:
		return false
	}
	return c.ignored[columnName(title)] || c.ignoredFolded[fold(title)] && fieldOfTitle(title) == "" && !otherUnit.MatchString(title)
}
