package apipix_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pixonce/pixonce/pix"
	"github.com/pixonce/pixonce/provider"
	"github.com/pixonce/pixonce/provider/apipix"
)

func row(number int) string {
	return fmt.Sprintf(`{"endToEndId":"E%d","valor":"1.00","horario":"2027-01-04T12:00:00Z"}`, number)
}

func rows(count int) (all []string) {
	for number := range count {
		all = append(all, row(number))
	}
	return all
}

// paging serves 100 rows a page. Given the call's number and the page asked for, list says what the
// provider holds and which page it gives.
func paging(t *testing.T, list func(call, asked int) ([]string, int)) *apipix.API {
	var calls atomic.Int32
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked, _ := strconv.Atoi(r.FormValue("paginacao.paginaAtual"))
		all, number := list(int(calls.Add(1)), asked)
		fmt.Fprintf(w, `{"parametros":{"paginacao":{"quantidadeDePaginas":%d,"quantidadeTotalDeItens":%d}},"pix":[%s]}`,
			(len(all)+99)/100, len(all), strings.Join(all[min(number*100, len(all)):min(number*100+100, len(all))], ","))
	})
}

func scan(t *testing.T, api *apipix.API) (distinct, unreadable int, failure error) {
	seen := map[pix.EndToEndID]bool{}
	for page, err := range api.List(t.Context(), provider.Window{To: time.Now()}) {
		failure = err
		for _, observation := range page {
			if observation.Outcome == provider.Unreadable {
				unreadable++
			}
			for _, moved := range observation.Movements {
				seen[moved.EndToEndID] = true
			}
		}
	}
	return len(seen), unreadable, failure
}

// formancehq/payments#781
func TestOneUnreadableRowDoesNotStopTheScan(t *testing.T) {
	for _, bad := range []string{`{"endToEndId":"E50","valor":"1,00"}`, `{"endToEndId":7}`, `"text"`, `null`} {
		all := rows(150)
		all[50] = bad
		distinct, unreadable, err := scan(t, paging(t, func(_, asked int) ([]string, int) { return all, asked }))
		if distinct != 149 || unreadable != 1 || err != nil {
			t.Errorf("%s: %d rows, %d unreadable, %v", bad, distinct, unreadable, err)
		}
	}
}

// formancehq/payments#458
func TestRowInsertedMidScanIsNotMissed(t *testing.T) {
	for _, position := range []int{0, 99, 100, 200, 250} {
		for _, after := range []int{1, 2} {
			distinct, _, err := scan(t, paging(t, func(call, asked int) ([]string, int) {
				if call > after {
					return slices.Insert(rows(250), position, row(999)), asked
				}
				return rows(250), asked
			}))
			if distinct != 251 || err != nil {
				t.Errorf("at %d after page %d: %d rows, %v", position, after, distinct, err)
			}
		}
	}
}

func TestPagingThatDoesNotAdvanceIsIncomplete(t *testing.T) {
	distinct, _, err := scan(t, paging(t, func(int, int) ([]string, int) { return rows(250), 0 }))
	if distinct != 100 || err == nil || !strings.Contains(err.Error(), "incomplete") {
		t.Errorf("%d rows, %v", distinct, err)
	}
}

func TestRowListedTwiceIsComplete(t *testing.T) {
	distinct, _, err := scan(t, paging(t, func(_, asked int) ([]string, int) { return append(rows(3), row(1)), asked }))
	if distinct != 3 || err != nil {
		t.Errorf("%d rows, %v", distinct, err)
	}
}

func TestReplyThatIsNoPageIsNotAnEmptyList(t *testing.T) {
	for body, status := range map[string]int{`{}`: 200, `[]`: 200, `<html>`: 200, `{"pix":[]}`: 200, `{"nome":""}`: 404} {
		if _, _, err := scan(t, answering(t, status, body)); err == nil {
			t.Errorf("%s passed for a complete list", body)
		}
	}
}
