package wire

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"
)

func TestRepliesAreBoundedInSizeAndLargeOnesInNumber(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.Path[1:])
		_, _ = w.Write(make([]byte, size))
	}))
	defer server.Close()
	client, err := New(Config{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	read := func(ctx context.Context, size int) (Reply, error) {
		return client.Do(ctx, Request{Method: http.MethodGet, Path: "/" + strconv.Itoa(size)})
	}
	for _, size := range []int{smallReplyBytes - 1, smallReplyBytes, smallReplyBytes + 1, MaxReplyBytes, MaxReplyBytes + 1} {
		if reply, err := read(t.Context(), size); (err == nil && len(reply.Body) == size) != (size <= MaxReplyBytes) {
			t.Errorf("of %d bytes, %d were read: %v", size, len(reply.Body), err)
		}
	}

	for range largeRepliesAtOnce {
		client.largeReplies <- struct{}{}
	}
	if _, err := read(t.Context(), smallReplyBytes-1); err != nil {
		t.Errorf("a small reply waited for the large ones: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := read(ctx, MaxReplyBytes); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("one large reply too many: %v", err)
	}
}
