package eventsecret

import (
	"encoding/base64"
	"testing"
)

func TestASecretNeeds24Bytes(t *testing.T) {
	for size := range 70 {
		for _, prefix := range []string{"whsec_", ""} {
			_, err := Parse(prefix + base64.StdEncoding.EncodeToString(make([]byte, size)))
			if (err == nil) != (size >= 24) {
				t.Errorf("%d bytes after %q: %v", size, prefix, err)
			}
		}
	}
}
