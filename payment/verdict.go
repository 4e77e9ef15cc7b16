package payment

import (
	"errors"
	"slices"
)

// NeedsMayStillPay reports whether an error refuses NotPaid only because the payment may still be made. Show its
// text to a person, and set ResolveRequest.MayStillPay only if they accept that risk.
func NeedsMayStillPay(err error) bool {
	coded, ok := errors.AsType[*Error](err)
	return ok && coded.Code == Conflict && slices.Contains(coded.Fields, "mayStillPay")
}
