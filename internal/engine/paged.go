package engine

import "github.com/pixonce/pixonce/payment"

// Paged gives other packages' lists the cursors and limits of the engine's own. The cursor is a
// row's number, with zero for both the start and the end.
func Paged[T any](paging payment.Paging, list func(cursor int64, limit int) ([]T, int64, error)) (payment.Page[T], error) {
	return page(paging, list)
}
