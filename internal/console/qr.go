package console

import (
	"fmt"

	qrcode "github.com/skip2/go-qrcode"
)

// qr is a QR code as an SVG path, on a square of Size modules.
type qr struct {
	Size int
	Path string
}

func drawQR(text string) (*qr, error) {
	code, err := qrcode.New(text, qrcode.Medium)
	if err != nil {
		return nil, err
	}
	modules := code.Bitmap()
	var path []byte
	for y, row := range modules {
		for x, dark := range row {
			if dark {
				path = fmt.Appendf(path, "M%d %dh1v1h-1z", x, y)
			}
		}
	}
	return &qr{len(modules), string(path)}, nil
}
