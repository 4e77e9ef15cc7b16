package api

import (
	"io"
	"net/http"
	"time"
)

// downloadBytes allows for the rows that a download has loaded and not yet written.
const downloadBytes = 4 << 20

// stream is a reply that is written as it is made, in its route's download type.
type stream func(io.Writer) error

// download gives an error only if it has written nothing.
func (s *server) download(c *call, write stream) error {
	// Metrics are small, and matter most when memory is short.
	if c.route.download == csvType {
		if err := c.replyMemory.Take(downloadBytes); err != nil {
			return err
		}
	}
	out := &startingWriter{call: c}
	err := write(out)
	if err != nil && out.started {
		// Breaking the connection keeps half a file from passing for the whole.
		_ = http.NewResponseController(c.writer).SetWriteDeadline(time.Unix(1, 0))
		s.report(c.route.method+" "+c.route.path, err)
		return nil
	}
	return err
}

type startingWriter struct {
	*call
	started bool
}

func (w *startingWriter) Write(p []byte) (int, error) {
	if !w.started {
		w.started = true
		w.writer.Header().Set("Content-Type", w.route.download)
		w.writer.Header().Set("Cache-Control", "no-store")
		w.writer.Header().Set("X-Content-Type-Options", "nosniff")
	}
	return w.writer.Write(p)
}
