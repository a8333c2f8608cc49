package wire

import "rein/llm"

// Deltas returns the function to which a wire hands each piece of the reply to
// req. A call begins with a piece that has no text. The pieces of a call go on
// to req.OnDelta only if [Call] and [Settle] will leave its id and name alone.
func Deltas(req llm.Request) func(llm.Delta) {
	var used map[string]bool
	var shown string // the id of the call under way, if it is shown
	return func(d llm.Delta) {
		switch {
		case req.OnDelta == nil:
		case d.Type == llm.CallBlock && d.Text == "":
			if used == nil {
				used = callIDs(req.Messages)
			}
			if shown = d.ID; used[d.ID] || d.Name == "" {
				shown = ""
			}
			used[d.ID] = true
		case d.Text != "" && (d.Type != llm.CallBlock || shown != "" && d.ID == shown):
			req.OnDelta(d)
		}
	}
}
