package payment

import (
	"errors"
	"fmt"
)

// Code is the stable cause of an Error.
type Code string

// The codes. With Unavailable or Internal the write may have been stored: repeat it with the same
// id. With any other, this request stored nothing.
const (
	InvalidRequest   Code = "invalid_request"
	Unauthorized     Code = "unauthorized"
	Forbidden        Code = "forbidden"
	NotFound         Code = "not_found"
	ExternalIDReused Code = "external_id_reused"
	TooLate          Code = "too_late"
	AlreadyResolved  Code = "already_resolved"
	Conflict         Code = "conflict"
	CursorLost       Code = "cursor_lost"
	TooLarge         Code = "too_large"
	Unavailable      Code = "unavailable"
	Internal         Code = "internal"
)

// Error is a request that was refused or not answered. It never means that a payment failed: only
// an operation's Status does.
type Error struct {
	Code    Code
	Message string
	// Fields names the request's fields that are at fault.
	Fields []string
	// Cause is for logs, and is never shown to a caller.
	Cause error
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// Errorf makes an Error.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid refuses one field of a request. The message starts with the field's name.
func Invalid(field, format string, args ...any) *Error {
	return &Error{Code: InvalidRequest, Message: field + ": " + fmt.Sprintf(format, args...), Fields: []string{field}}
}

// CodeOf gives an error's code: empty for nil, and Internal for an error that is not an Error.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return Internal
}
