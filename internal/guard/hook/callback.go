package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// Callback is a hook that is a function. It has the input and the output of a
// command hook, and counts as the user's own.
type Callback struct {
	Name           string // for messages
	Event, Matcher string
	// OnFailure is "block" if an error or a timeout must block as a no would.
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
			h.handlers[e] = append(h.handlers[e], &handler{
				Command: c.Name, OnFailure: c.OnFailure, Timeout: c.Timeout, call: c.Call, matches: matches, key: fmt.Sprint("callback ", i),
			})
		}
	}
	return nil
}

func callBack(ctx context.Context, hook *handler, input []byte) ([]byte, error) {
	return hook.call(ctx, input)
}
