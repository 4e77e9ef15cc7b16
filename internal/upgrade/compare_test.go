package upgrade

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"
)

// comparison finds what today's JSON has changed or lost of the released binary's. Added fields are fine.
type comparison struct {
	// mayChange reports whether a field of one of the released objects is free to differ.
	mayChange   func(object map[string]any, field string) bool
	differences []string
}

func (c *comparison) compare(where string, released, now any) {
	switch released := released.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for _, field := range slices.Sorted(maps.Keys(released)) {
			if !c.mayChange(released, field) {
				c.compare(where+"."+field, released[field], fields[field])
			}
		}
	case []any:
		items, isList := now.([]any)
		if !isList || len(items) != len(released) {
			c.note(where, released, now)
			return
		}
		for i := range released {
			c.compare(fmt.Sprintf("%s[%d]", where, i), released[i], items[i])
		}
	default:
		if released != now {
			c.note(where, released, now)
		}
	}
}

func (c *comparison) note(where string, released, now any) {
	c.differences = append(c.differences, fmt.Sprintf("%s was %v, and is %v", where, released, now))
}

// dropAdditions cuts a list that any running gateway adds to down to as many entries as it had, the oldest.
func dropAdditions(path string, released, now map[string]any) {
	had, _ := released["data"].([]any)
	has, _ := now["data"].([]any)
	address, err := url.Parse(path)
	if err != nil || len(has) <= len(had) {
		return
	}
	switch {
	case address.Path == "/v1/audit", address.Path == "/v1/reconciliations":
		now["data"] = has[len(has)-len(had):]
	case address.Path == "/v1/events", path == openCases, strings.HasSuffix(address.Path, "/timeline"):
		now["data"] = has[:len(had)]
	}
}

func TestComparisonAllowsOnlyAddedFields(t *testing.T) {
	const released = `{"id": "a", "rows": [{"amount": 1}, {"amount": 2}]}`
	for now, differences := range map[string]int{
		`{"id": "a", "rows": [{"amount": 1, "fee": 1}, {"amount": 2}], "new": true}`: 0,
		`{"id": "b", "rows": [{"amount": 1}, {"amount": 2}]}`:                        1,
		`{"rows": [{"amount": 1}, {}]}`:                                              2,
		`{"id": "a", "rows": [{"amount": 2}, {"amount": 1}]}`:                        2,
		`{"id": "a", "rows": [{"amount": 1}]}`:                                       1,
		`{"id": ["a"], "rows": {}}`:                                                  2,
	} {
		c := comparison{mayChange: func(map[string]any, string) bool { return false }}
		c.compare("", decode[any](t, []byte(released)), decode[any](t, []byte(now)))
		if len(c.differences) != differences {
			t.Errorf("%s gave %q, not %d differences", now, c.differences, differences)
		}
	}
}
