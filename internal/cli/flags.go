package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pixonce/pixonce/pix"
)

// choice declares a flag that takes one of a few words, and completes them. Its default is the value's present one.
func choice(command *cobra.Command, value *string, name, usage string, words ...string) {
	command.Flags().Var(oneOf{value, words}, name, usage)
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}

type oneOf struct {
	value *string
	words []string
}

func (o oneOf) String() string { return *o.value }

func (o oneOf) Type() string { return strings.Join(o.words, "|") }

func (o oneOf) Set(word string) error {
	if !slices.Contains(o.words, word) {
		return fmt.Errorf("use one of %s", strings.Join(o.words, ", "))
	}
	*o.value = word
	return nil
}

// require makes flags compulsory.
func require(command *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(command.MarkFlagRequired(name))
	}
}

type reaisFlag pix.Amount

func (r *reaisFlag) Type() string { return "REAIS" }

func (r *reaisFlag) String() string {
	if *r == 0 {
		return ""
	}
	return pix.Amount(*r).String()
}

func (r *reaisFlag) Set(text string) error {
	amount, err := pix.ParseReais(text)
	switch {
	case err != nil:
		return err
	case amount == 0:
		return errors.New("the amount is zero")
	case *r != 0:
		return errors.New("the amount is given twice")
	}
	*r = reaisFlag(amount)
	return nil
}

type jsonFlag json.RawMessage

func (j *jsonFlag) Type() string { return "JSON" }

func (j *jsonFlag) String() string { return string(*j) }

func (j *jsonFlag) Set(text string) error {
	if !json.Valid([]byte(text)) || !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return errors.New(`it must be a JSON object, such as {"order": 1042}`)
	}
	*j = jsonFlag(text)
	return nil
}

// boundFlag is one end of a period. A date stands for the midnight that comes this many days after its start.
type boundFlag struct {
	at   *time.Time
	days int
}

func (b boundFlag) Type() string { return "DATE" }

func (b boundFlag) String() string {
	if b.at.IsZero() {
		return ""
	}
	return b.at.Format(time.RFC3339)
}

func (b boundFlag) Set(text string) (err error) {
	if day, err := time.ParseInLocation(time.DateOnly, text, pix.Brasilia); err == nil {
		*b.at = day.AddDate(0, 0, b.days)
		return nil
	}
	if *b.at, err = time.Parse(time.RFC3339, text); err != nil {
		return errors.New("write a date such as 2027-01-31, or a time such as 2027-01-31T09:30:00-03:00")
	}
	return nil
}
