package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
)

// VerifyAfter verifies the books as a statement leaves them, and then undoes it.
func VerifyAfter(ctx context.Context, s *Store, statement string) (verdict Verdict, err error) {
	undo := errors.New("undo")
	err = s.dialect.alter(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		if _, err = tx.ExecContext(ctx, statement); err == nil {
			verdict, err = verify(ctx, tx)
		}
		return cmp.Or(err, undo)
	})
	if errors.Is(err, undo) {
		err = nil
	}
	return verdict, err
}
