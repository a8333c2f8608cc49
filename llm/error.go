package llm

import (
	"errors"
	"fmt"
	"time"
)

// ErrorKind sorts failures by what can be done about them.
type ErrorKind string

// The first five may pass if the same request is sent again.
const (
	Overloaded  ErrorKind = "server_error"
	RateLimited ErrorKind = "rate_limit"
	Dropped     ErrorKind = "connection_lost" // the connection or the stream ended early
	Stalled     ErrorKind = "stalled"
	Unreachable ErrorKind = "unreachable" // no connection could be made

	BadKey       ErrorKind = "authentication_failed"
	OutOfCredit  ErrorKind = "billing_error"
	UnknownModel ErrorKind = "model_not_found"
	TooLong      ErrorKind = "prompt_too_long"
	BadThinking  ErrorKind = "thinking_rejected"
	BadMedia     ErrorKind = "media_rejected"
	BadEffort    ErrorKind = "effort_rejected"
	BadRequest   ErrorKind = "invalid_request"
)

// Overflow is in the text of every [TooLong] error from a wire, for those who
// have only the text, as in a session's log.
const Overflow = "The conversation no longer fits the model's window"

// Error is a failed request to a model. It never holds a key.
type Error struct {
	Kind    ErrorKind
	Status  int    // of the HTTP response; zero if there was none
	Message string // the cause, in the server's words where it gave any
	Fix     string // what the user can do about it
	// RetryAfter is how long the server asked to be left alone.
	RetryAfter time.Duration
	// Limit is the window in tokens, where a [TooLong] error names it.
	Limit int
	// Final is set where the server said that asking again will not help.
	Final bool
}

// AsError returns the [*Error] in err's chain, or nil.
func AsError(err error) *Error {
	e, _ := errors.AsType[*Error](err)
	return e
}

// Cause is the failure without the advice.
func (e *Error) Cause() string {
	if e.Status >= 300 {
		return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status)
	}
	return e.Message
}

func (e *Error) Error() string {
	if e.Fix == "" {
		return e.Cause()
	}
	return e.Cause() + "\n" + e.Fix
}

// Transient reports whether the same request may succeed later.
func (e *Error) Transient() bool {
	switch e.Kind {
	case Overloaded, RateLimited, Dropped, Stalled, Unreachable:
		return !e.Final
	default:
		return false
	}
}
