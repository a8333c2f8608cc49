package agent

import (
	"context"
	"errors"

	"rein/llm"
	"rein/session"
)

// Reason names the way in which a run ended. Mechanisms add their own.
type Reason string

// The reasons that the loop itself knows.
const (
	Completed   Reason = "completed"
	Interrupted Reason = "interrupted"
	Refused     Reason = "refusal"
	ModelFailed Reason = "model_error"
	LogFailed   Reason = "log_error"
	Failed      Reason = "error"
)

// Circling ends a run that repeats itself and gets nowhere. It is here because
// more than one mechanism can find that, each in its own way.
const Circling Reason = "circling"

// Stop is the end of a run. As an error, it lets a mechanism end one by name.
type Stop struct {
	Reason Reason `json:"reason"`
	// Detail tells the user the cause and the cure, in whole sentences.
	Detail string `json:"detail,omitempty"`
}

func (s *Stop) Error() string { return s.Detail }

// Stopped is the kind of record that ends each run.
const Stopped session.Kind[Stop] = "stop"

// Outcome is how a run went.
type Outcome struct {
	Stop
	Steps int          // how many replies the model gave
	Reply *llm.Message // the last of them, or nil
	// Answer is that reply's text, after that of any cut-off replies that it continues.
	Answer string
}

func stopFor(ctx context.Context, err error) Stop {
	if stop, ok := errors.AsType[*Stop](err); ok {
		return *stop
	}
	switch {
	case err == nil:
		return Stop{Reason: Completed}
	case ctx.Err() != nil:
		return Stop{Interrupted, "Interrupted."}
	case llm.AsError(err) != nil:
		return Stop{ModelFailed, err.Error()}
	default:
		return Stop{Failed, err.Error()}
	}
}

// refuse ends a run whose reply was a refusal. Its calls must never run.
func (a *Agent) refuse(reply *llm.Message) error {
	if err := a.answerOpenCalls(skippedCall); err != nil {
		return err
	}
	detail := "The model declined to go on"
	if reply.StopDetail != "" {
		detail += " (" + reply.StopDetail + ")"
	}
	return &Stop{Refused, detail + ". Rephrase the request, or try another model."}
}
