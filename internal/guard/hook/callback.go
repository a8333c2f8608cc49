package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Callback is a hook that is a function. It has the input and the output of a
// command hook, and counts as the user's own.
type Callback struct {
	Name           string // for messages
	Event, Matcher string
	// OnFailure is "block" if an error or a timeout must block as a no would. A
	// timeout before a call or a prompt always does, and a failure at a stop never.
	OnFailure string
	Timeout   float64 // in seconds; zero for the default
	// Call may run at the same time as itself.
	Call func(ctx context.Context, input json.RawMessage) (output json.RawMessage, err error)
}

// loadCallbacks puts them after the hooks of the settings, which cannot switch them off.
func (h *Hooks) loadCallbacks() error {
	for i, c := range h.Callbacks {
		matches, err := matcher(c.Matcher)
		switch e := event(c.Event); {
		case err != nil:
			return fmt.Errorf("the matcher of the %s hook %s is neither a list of names nor a regular expression (RE2): %w", e, c.Name, err)
		case c.Call == nil || c.Timeout < 0:
			return fmt.Errorf("the %s hook %s needs a function, and its timeout cannot be negative", e, c.Name)
		case !slices.Contains(events, e):
			h.warnings = append(h.warnings, fmt.Sprintf("rein has no %s event, so the hook %s never runs.", e, c.Name))
		default:
			if e == stop || e == subagentStop { // the model would be sent back to a fault that it cannot mend
				c.OnFailure = ""
			}
			h.handlers[e] = append(h.handlers[e], &handler{
				Command: c.Name, OnFailure: c.OnFailure, Timeout: c.Timeout, call: c.callInTime, matches: matches, key: fmt.Sprint("callback ", i),
			})
		}
	}
	return nil
}

// callInTime returns when ctx ends, whether or not the function does.
func (c Callback) callInTime(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
	var output json.RawMessage
	done := make(chan error, 1)
	go func() {
		var err error
		output, err = c.Call(ctx, input)
		done <- err
	}()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return output, err
		}
	case <-ctx.Done():
	}
	if e := event(c.Event); errors.Is(ctx.Err(), context.DeadlineExceeded) && (e == preToolUse || e == userPromptSubmit) {
		return nil, exitTwo(c.Name + " did not answer in time")
	}
	return nil, ctx.Err()
}

func callBack(ctx context.Context, hook *handler, input []byte) ([]byte, error) {
	return hook.call(ctx, input)
}
