package core

import "iter"

// table is a batch's working copy of some rows. It knows what has changed by comparing each row
// with what was loaded, so no rule can forget to save one.
type table[K, R comparable] struct {
	slots   map[K]*slot[R]
	present []*slot[R]
	missing []K
}

type slot[R comparable] struct {
	stored *R // nil if the database has no such row
	row    *R
}

func (t *table[K, R]) slot(key K) (s *slot[R], known bool) {
	if s, known = t.slots[key]; !known {
		if t.slots == nil {
			t.slots = map[K]*slot[R]{}
		}
		s = &slot[R]{}
		t.slots[key] = s
	}
	return s, known
}

// get gives a row or nil, and notes a key that has not been loaded.
func (t *table[K, R]) get(key K) *R {
	s, known := t.slot(key)
	if !known {
		t.missing = append(t.missing, key)
	}
	return s.row
}

// peek is get for rows that load by another key.
func (t *table[K, R]) peek(key K) *R {
	if s := t.slots[key]; s != nil {
		return s.row
	}
	return nil
}

func (t *table[K, R]) insert(key K, row *R) *R {
	s, _ := t.slot(key)
	if s.row != nil {
		panic("a row was inserted twice")
	}
	s.row = row
	t.present = append(t.present, s)
	return row
}

func (t *table[K, R]) load(key K, stored *R) {
	s, _ := t.slot(key)
	if s.row == nil {
		t.insert(key, new(R))
	}
	s.stored = stored
}

func (t *table[K, R]) rewind() {
	kept := t.present[:0]
	for _, s := range t.present {
		if s.stored == nil {
			s.row = nil
			continue
		}
		*s.row = *s.stored
		kept = append(kept, s)
	}
	t.present = kept
}

func (t *table[K, R]) all() iter.Seq[*R] {
	return func(yield func(*R) bool) {
		for _, s := range t.present {
			if !yield(s.row) {
				return
			}
		}
	}
}

func (t *table[K, R]) written() (w Written[R]) {
	for _, s := range t.present {
		switch {
		case s.stored == nil:
			w.Inserted = append(w.Inserted, s.row)
		case *s.stored != *s.row:
			w.Updated = append(w.Updated, s.row)
		}
	}
	return w
}

// index finds movements by a key that several may share, and notes a key that has not been loaded.
type index[K comparable] struct {
	asked   map[K]struct{}
	rows    map[K][]*Movement
	missing []K
}

func (x *index[K]) get(key K) []*Movement {
	if _, known := x.asked[key]; !known {
		if x.asked == nil {
			x.asked = map[K]struct{}{}
		}
		x.asked[key] = struct{}{}
		x.missing = append(x.missing, key)
	}
	return x.rows[key]
}

func (x *index[K]) add(key K, m *Movement) {
	if x.rows == nil {
		x.rows = map[K][]*Movement{}
	}
	x.rows[key] = append(x.rows[key], m)
}
