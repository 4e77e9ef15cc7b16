package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

// inert spells out, as JSON does, each character that a terminal would obey rather than show:
// escapes, line breaks, tabs, and marks that reverse the direction of text.
func inert(text string) string {
	var out strings.Builder
	for _, c := range text {
		if unicode.IsGraphic(c) {
			out.WriteRune(c)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// present is print for records that hold other people's text. JSON by itself leaves the 8-bit escapes in.
func (a *app) present(value any, text string) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return a.print(json.RawMessage(inert(string(encoded))), "%s", text)
}

// cellsOf makes one line for aligned. All that came from the gateway reaches the terminal through here.
func cellsOf(values ...any) string {
	cells := make([]string, len(values))
	for i, value := range values {
		if at, ok := value.(time.Time); ok {
			value = at.In(pix.Brasilia).Format("2006-01-02 15:04:05 MST")
		}
		cells[i] = inert(fmt.Sprint(value))
	}
	return strings.Join(cells, "\t")
}

// facts are the labelled lines that describe one record.
type facts []string

// add leaves out a value that is not set.
func (f *facts) add(label string, value any) {
	if at, ok := value.(time.Time); (!ok || !at.IsZero()) && fmt.Sprint(value) != "" {
		*f = append(*f, cellsOf(label, value))
	}
}

// tabulate makes a table of a page, with the way to the next one.
func tabulate[T any](page payment.Page[T], ifEmpty, header string, line func(T) string) string {
	text := ifEmpty + "\n"
	if len(page.Data) > 0 {
		lines := []string{header}
		for _, item := range page.Data {
			lines = append(lines, line(item))
		}
		text = aligned(lines)
	}
	if page.Next != "" {
		text += "Go on with --after " + inert(page.Next) + "\n"
	}
	return text
}

func describeOperation(op payment.Operation) string {
	var f facts
	f.add("Id", op.ExternalID)
	f.add("Kind", cmp.Or(op.Kind, "none: the id is reserved, and can never pay"))
	f.add("Status", standing(op))
	if op.Failure != nil {
		f.add("Reason", op.Failure.Message)
		f.add("Provider's code", op.Failure.ProviderCode)
	}
	if op.Amount != 0 {
		f.add("Amount", op.Amount)
	}
	f.add("Wallet", op.Wallet)
	f.add("From", op.From)
	f.add("To", op.To)
	f.add("Pix key", op.PixKey)
	f.add("Tax id", op.TaxID)
	f.add("Description", op.Description)
	f.add("Metadata", string(op.Metadata))
	f.add("Batch", op.Batch)
	f.add("Approved by", op.ApprovedBy)
	f.add("Provider", op.Provider)
	if op.Provider != "" {
		f.add("Provider key", op.ProviderKey)
	}
	f.add("End-to-end id", op.EndToEndID)
	f.add("Refund of", op.OriginalEndToEndID)
	f.add("Created", op.CreatedAt)
	f.add("Expires", op.ExpiresAt)
	return aligned(f)
}

// standing is an operation's status, with what explains it.
func standing(op payment.Operation) string {
	switch {
	case op.Failure != nil:
		return fmt.Sprintf("%s (%s)", op.Status, op.Failure.Code)
	case op.Approval != nil:
		return fmt.Sprintf("%s (%s: %s)", op.Status, op.Stage, op.Approval.Reason)
	case op.Stage != "":
		return fmt.Sprintf("%s (%s)", op.Status, op.Stage)
	default:
		return string(op.Status)
	}
}

// concerning names what an event or a case is about, and its amount.
func concerning(op *payment.Operation, movement *payment.Movement) (subject, amount string) {
	subject, amount = "-", "-"
	if movement != nil {
		subject, amount = string(movement.EndToEndID), fmt.Sprint(movement.Amount, " ", movement.Direction)
	} else if op != nil {
		amount = op.Amount.String()
	}
	if op != nil {
		subject = op.ExternalID
	}
	return subject, amount
}
