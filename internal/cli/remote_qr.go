package cli

import (
	"strings"

	qrcode "github.com/skip2/go-qrcode"

	"github.com/pixonce/pixonce/payment"
)

// describeCharge gives the QR code and the text to copy of a deposit that can still be paid.
func (a *app) describeCharge(op payment.Operation) string {
	if op.BRCode == "" || op.Status != payment.Pending {
		return ""
	}
	var text strings.Builder
	// A code that is too long to draw can still be copied.
	if code, err := qrcode.New(op.BRCode, qrcode.Medium); err == nil {
		// The blocks are the light modules, so the colours are fixed whatever the terminal's theme.
		var colour, plain string
		if isTerminal(a.stdout) {
			colour, plain = "\x1b[38;5;231;48;5;16m", "\x1b[0m"
		}
		for line := range strings.Lines(code.ToSmallString(false)) {
			text.WriteString(colour + strings.TrimSuffix(line, "\n") + plain + "\n")
		}
	}
	return text.String() + "Pix copia e cola:\n" + inert(op.BRCode) + "\n\n"
}
