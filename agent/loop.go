package agent

import (
	"context"

	"rein/llm"
)

// loop is the whole agent: the model asks for tools, we run them, until it is
// done. It returns nil then, and otherwise whatever ended the run early.
func (a *Agent) loop(ctx context.Context) error {
	for {
		if err := a.deliverInbox(ctx); err != nil {
			return err
		}
		if err := a.beforeStep(ctx); err != nil {
			return err
		}
		reply, err := a.askModel(ctx)
		if err != nil {
			return err
		}
		if err := a.recordReply(reply); err != nil {
			return err
		}
		if reply.Stop == llm.Refusal {
			return a.refuse(reply)
		}
		if err := a.runCalls(ctx, reply); err != nil {
			return err
		}
		// Calls decide, not the stop reason: some servers label them end_turn.
		if len(reply.Calls()) > 0 || reply.Stop.Unfinished() {
			continue
		}
		if err := a.atStop(ctx, reply); err != nil {
			return err
		}
		if a.inbox.empty() {
			return nil
		}
	}
}
