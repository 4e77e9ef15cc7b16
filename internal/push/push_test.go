package push

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/internal/pgtest"
	"github.com/pixonce/pixonce/payment"
	"github.com/pixonce/pixonce/pix"
)

func TestEachEventIsPushedOnceAsTheFeedHasIt(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	n := openNode(t, sqlite(t), quick, r.Subscriber)
	n.emit(1, 300)
	if status := n.status(0); status.Backlog != 300 || status.BacklogSince.IsZero() {
		t.Errorf("before any delivery: %+v", status)
	}
	n.start().emit(301, 600)
	n.awaitStatus(0, 0, 0)
	requests, _ := r.counts()
	equal(t, "requests", requests, 600)
	for _, event := range must(n.engine.Events(t.Context(), payment.Paging{Limit: 1000}, 0)).Data {
		equal(t, "body", string(r.accepted[event.Operation.Amount]), string(must(json.Marshal(event))))
	}
}

func TestSeveralRequestsAreInFlightAndASlowOneDelaysNoOther(t *testing.T) {
	t.Parallel()
	r, hung, other := newReceiver(t), newReceiver(t), newReceiver(t)
	hang := func(amount pix.Amount, _ http.ResponseWriter, request *http.Request) int {
		if amount <= 3 {
			<-request.Context().Done()
			return http.StatusGatewayTimeout
		}
		return http.StatusOK
	}
	r.answer = hang
	hung.answer = func(_ pix.Amount, w http.ResponseWriter, request *http.Request) int { return hang(1, w, request) }
	database := sqlite(t)
	n := openNode(t, database, quick, r.Subscriber, hung.Subscriber, other.Subscriber).start()
	n.emit(1, 100)
	r.await(97)
	other.await(100)
	hung.awaitRequests(firstWindow)
	requests, _ := hung.counts()
	equal(t, "requests to the one that hangs", requests, firstWindow)

	// What was in flight at a stop is neither passed nor counted as a failure.
	n.stop()
	equal(t, "backlog", n.status(0).Backlog, 100)
	r.heal()
	openNode(t, database, quick, r.Subscriber).start().awaitStatus(0, 0, 0)
	r.await(100)
}

func TestRetriesDoubleAndOutliveARestart(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, database string) {
		r := newReceiver(t)
		r.refuse(2, 2)
		n := openNode(t, database, quick, r.Subscriber).start()
		n.emit(1, 3)
		r.awaitRequests(2 + 5)
		n.stop()
		for i, at := range r.tries[2][1:] {
			if gap, least := at.Sub(r.tries[2][i]), quick.firstRetry()<<i*3/4; gap < least-time.Millisecond {
				t.Errorf("retry %d came after %v, before %v", i+1, gap, least)
			}
		}
		failure := must(n.Failures(t.Context(), n.endpoints[0].Name, payment.Paging{})).Data[0]
		if failure.Attempts < 4 || failure.Cause != "HTTP 500" || !failure.RetryAt.After(failure.FirstFailedAt) {
			t.Errorf("%+v", failure)
		}

		r.heal()
		openNode(t, database, quick, r.Subscriber).start().awaitStatus(0, 0, 0)
		r.await(3)
		equal(t, "sends of an accepted event", len(r.tries[1])+len(r.tries[3]), 2)
	})
}

func TestADeadSubscriberIsProbedAndThenGetsEverything(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	r.refuse(1, pix.MaxAmount)
	n := openNode(t, sqlite(t), quick, r.Subscriber).start()
	began := time.Now()
	n.emit(1, 1000)
	r.awaitRequests(2*leastTolerance + 10)
	requests, _ := r.counts()
	// Each of two gates lets a first burst through, a few probes as its pause grows, and then one each pause.
	if most := 2 * (leastTolerance + firstWindow + 6 + int(time.Since(began)/quick.longestPause())); requests > most {
		t.Errorf("%d requests, where at most %d were due", requests, most)
	}
	if status := n.status(0); status.Retrying > int64(requests) || status.Backlog < 1000-int64(requests) {
		t.Errorf("%+v", status)
	}
	r.heal()
	n.awaitStatus(0, 0, 0)
	r.await(1000)
}

func TestALongRunOfRefusedEventsBlocksNoOther(t *testing.T) {
	t.Parallel()
	for _, first := range []pix.Amount{1, 2} {
		r := newReceiver(t)
		r.refuse(first, 300)
		n := openNode(t, sqlite(t), quick, r.Subscriber)
		n.emit(1, 310)
		n.start().awaitStatus(0, int64(301-first), 0)
		r.await(int(first) + 9)

		// Nor does the retry of one that fails once wait behind theirs.
		r.locked(func() {
			r.answer = func(amount pix.Amount, _ http.ResponseWriter, _ *http.Request) (status int) {
				r.locked(func() { status = map[bool]int{true: 200, false: 500}[amount == 311 && len(r.tries[311]) > 1] })
				return status
			}
		})
		n.emit(311, 311)
		r.await(int(first) + 10)
		n.stop()
	}
}

func TestAnEventIsGivenUpAfterAWeekAndCanBeSentAgain(t *testing.T) {
	t.Parallel()
	pgtest.Each(t, func(t *testing.T, database string) {
		ctx, r := t.Context(), newReceiver(t)
		r.Name = "shop"
		r.refuse(1, 3)
		n := openNode(t, database, quick, r.Subscriber).start()
		n.emit(1, 4)
		n.awaitStatus(0, 3, 0)
		n.stop()
		n.age("shop", quick.retryFor())
		n.start().awaitStatus(0, 0, 3)

		admin := openNode(t, database, quick, r.Subscriber)
		page := must(admin.Failures(ctx, "shop", payment.Paging{Limit: 2}))
		rest := must(admin.Failures(ctx, "shop", payment.Paging{After: page.Next}))
		if len(page.Data) != 2 || len(rest.Data) != 1 || rest.Next != "" || !rest.Data[0].RetryAt.IsZero() {
			t.Fatalf("%+v, then %+v", page, rest)
		}
		r.heal()
		equal(t, "resent", must(admin.Resend(ctx, "shop", strings.ToUpper(rest.Data[0].EventID))), 1)
		n.awaitStatus(0, 0, 2)
		equal(t, "resent", must(admin.Resend(ctx, "shop", "")), 2)
		n.awaitStatus(0, 0, 0)
		r.await(4)

		for request, code := range map[[2]string]payment.Code{
			{"other", ""}: payment.NotFound, {"shop", uuid.NewString()}: payment.NotFound, {"shop", "7"}: payment.InvalidRequest,
		} {
			_, err := admin.Resend(ctx, request[0], request[1])
			equal(t, fmt.Sprint(request), payment.CodeOf(err), code)
		}
	})
}

func TestNothingIsLostUnderRandomRefusalsAndRestarts(t *testing.T) {
	t.Parallel()
	r, random := newReceiver(t), rand.New(rand.NewPCG(3, 4))
	var mu sync.Mutex
	r.answer = func(pix.Amount, http.ResponseWriter, *http.Request) int {
		mu.Lock()
		defer mu.Unlock()
		return []int{200, 200, 201, 400, 503}[random.IntN(5)]
	}
	n := openNode(t, sqlite(t), quick, r.Subscriber)
	for round := range pix.Amount(10) {
		requests, _ := r.counts()
		n.start().emit(round*60+1, round*60+60)
		r.awaitRequests(requests + 40)
		n.stop()
	}
	r.heal()
	n.start().awaitStatus(0, 0, 0)
	r.await(600)
}

func TestNoRedirectIsFollowedAndNoReplyIsReadWithoutEnd(t *testing.T) {
	t.Parallel()
	elsewhere, r := newReceiver(t), newReceiver(t)
	r.answer = func(amount pix.Amount, w http.ResponseWriter, _ *http.Request) int {
		if amount == 1 {
			w.Header().Set("Location", elsewhere.URL)
			return http.StatusTemporaryRedirect
		}
		for chunk := make([]byte, 4096); ; {
			if _, err := w.Write(chunk); err != nil {
				panic(http.ErrAbortHandler)
			}
		}
	}
	r.Timeout = time.Hour
	n := openNode(t, sqlite(t), quick, r.Subscriber).start()
	n.emit(1, 2)
	n.awaitStatus(0, 1, 0)
	equal(t, "cause", must(n.Failures(t.Context(), n.endpoints[0].Name, payment.Paging{})).Data[0].Cause, "HTTP 307")
	requests, _ := elsewhere.counts()
	equal(t, "requests elsewhere", requests, 0)
}

func TestTheURLReachesNoLogOrList(t *testing.T) {
	t.Parallel()
	cutOff := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer cutOff.Close()
	url := strings.Replace(cutOff.URL, "//", "//user:hunter2@", 1) + "/hunter2?token=hunter2"
	n := openNode(t, sqlite(t), quick, Subscriber{URL: url, Secret: secret}).start()
	n.emit(1, 20)
	eventually(t, "the warning", func() bool { return strings.Contains(n.logs.String(), "not accepting") && n.status(0).Retrying > 0 })
	if shown := fmt.Sprint(n.logs.String(), n.status(0), must(n.Failures(t.Context(), n.endpoints[0].Name, payment.Paging{}))); strings.Contains(shown, "hunter2") {
		t.Error(shown)
	}
}

func TestBadSettingsAreNamedAndNotQuoted(t *testing.T) {
	const url = "https://shop.example/hunter2"
	for want, subscribers := range map[string][]Subscriber{
		"subscriber 1: url must":          {{URL: "shop.example/hunter2", Secret: secret}},
		"subscriber 2: url must":          {{URL: url, Secret: secret}, {URL: "https://a:hunter2@%zz/", Secret: secret}},
		"subscriber 1: secret must":       {{URL: url, Secret: "whsec_hunter2!"}},
		"subscriber 2: secret must":       {{URL: url, Secret: secret}, {URL: url + "/2"}},
		"subscriber 1: name":              {{URL: url, Secret: secret, Name: "a b"}},
		"subscriber 1: skip_history":      {{URL: url, Secret: secret, SkipHistory: true}},
		"subscribers 1 and 2 have the sa": {{URL: url, Secret: secret}, {URL: url, Secret: secret}},
	} {
		if err := Check(subscribers); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func BenchmarkPush(b *testing.B) {
	r := newReceiver(b)
	n := openNode(b, sqlite(b), pace(time.Second), r.Subscriber)
	for first := 1; first <= b.N; first += 1000 {
		n.emit(pix.Amount(first), pix.Amount(min(first+999, b.N)))
	}
	b.ResetTimer()
	n.start()
	r.await(b.N)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}
