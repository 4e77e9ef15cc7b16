package engine

// recent holds the rows put last, in two generations. They are shared, so nothing may change them.
type recent[K comparable, R any] struct {
	size       int
	young, old map[K]*R
}

func (r *recent[K, R]) put(key K, row *R) {
	if r.young == nil || len(r.young) >= r.size {
		r.young, r.old = map[K]*R{}, r.young
	}
	r.young[key] = row
}

func (r *recent[K, R]) get(key K) *R {
	if row := r.young[key]; row != nil {
		return row
	}
	return r.old[key]
}

func (r *recent[K, R]) drop(key K) {
	delete(r.young, key)
	delete(r.old, key)
}

func (r *recent[K, R]) forget() { r.young, r.old = nil, nil }

// recall gives the rows that are held under some keys, and the other keys.
func recall[K comparable, R any](keys []K, from ...*recent[K, R]) (rows []*R, rest []K) {
	for _, key := range keys {
		var row *R
		for i := 0; row == nil && i < len(from); i++ {
			row = from[i].get(key)
		}
		if row != nil {
			rows = append(rows, row)
		} else {
			rest = append(rest, key)
		}
	}
	return rows, rest
}
