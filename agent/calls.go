package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"rein/internal/jsonx"
	"rein/llm"
	"rein/session"
)

// What the model is told of a call that has no result of its own.
const (
	crashedCall   = "Interrupted: rein stopped while this call was pending. It may have run in part, in full or not at all, and has not been run again. Check before you repeat it."
	abandonedCall = "Interrupted: this call did not answer in time to say how far it got. Check before you repeat it."
	skippedCall   = "Not run: the turn was interrupted before this call started."
	cutOffCall    = "Not run: your reply reached the output limit inside this call, so its input is incomplete. Send it again, split into smaller calls if it is long."
)

const (
	// maxAtOnce bounds the calls of one reply that run at the same time.
	maxAtOnce = 128
	// cancelGrace is how long an interrupted call may take to give its own account.
	cancelGrace = 2 * time.Second
)

// runCalls gives each call of the reply exactly one result, in order.
// Neighbouring read-only calls run at once; any other runs alone, after the
// results before it are in the log.
func (a *Agent) runCalls(ctx context.Context, reply *llm.Message) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b := batch{agent: a}
	for i, block := range reply.Content {
		if block.Type != llm.CallBlock {
			continue
		}
		call, err := a.prepare(ctx, block, reply.Stop.CutOff() && i == len(reply.Content)-1)
		alone := err == nil && (!call.Effects.ReadOnly || call.Effects.Ordered)
		if alone || len(b.running) == maxAtOnce {
			b.collect(ctx)
		}
		b.start(ctx, block.ID, call, err)
		if alone {
			b.collect(ctx)
		}
	}
	b.collect(ctx)
	if b.logErr == nil {
		b.logErr = a.Record(b.notes...)
	}
	return cmp.Or(b.logErr, b.stop, ctx.Err())
}

// prepare turns the model's words into a call, or says what is wrong with them.
func (a *Agent) prepare(ctx context.Context, block llm.Block, cutOff bool) (*Call, error) {
	if cutOff {
		return nil, errors.New(cutOffCall) //nolint:staticcheck // Whole sentences, for the model.
	}
	if block.Malformed != "" {
		return nil, fmt.Errorf("%s was not run: its input is not a valid JSON object. It began: %s", block.Name, block.Malformed)
	}
	call := &Call{Agent: a, ID: block.ID, Tool: a.Find(ctx, block.Name)}
	if call.Tool == nil {
		return nil, fmt.Errorf("there is no tool named %q. The tools are: %s", block.Name, a.toolNames())
	}
	if err := call.SetInput(block.Input); err != nil {
		return nil, err
	}
	if call.Tool.Forward != nil {
		block.Name, block.Input = call.Tool.Forward(block.Input) // as it came: the checked form respells numbers
		return a.prepare(ctx, block, false)
	}
	return call, nil
}

// Invoke makes a call that the model did not ask for, through the same wrappers
// as any other, so that it is judged, confined and undone alike. Nothing is
// logged: the result and its records are the caller's to use.
func (a *Agent) Invoke(ctx context.Context, tool string, input any, advice Advice) Result {
	call, err := a.prepare(ctx, llm.Block{ID: session.NewID(), Name: tool, Input: jsonx.Encode(input)}, false)
	if err != nil {
		return Errorf("%v", err)
	}
	call.Advice = advice
	a.Emit(CallStarted{call.ID, call.Tool.Name, call.Input, call.Effects})
	return a.run(ctx, call)
}

func (a *Agent) toolNames() string {
	names := make([]string, len(a.tools))
	for i, t := range a.tools {
		names[i] = t.Name
	}
	return strings.Join(names, ", ")
}

// batch is the calls of one reply on their way to the log.
type batch struct {
	agent   *Agent
	running []runningCall
	notes   []*session.Record
	stop    error // a result asked to end the run
	logErr  error
}

type runningCall struct {
	id     string
	result chan Result
}

func (b *batch) start(ctx context.Context, id string, call *Call, invalid error) {
	result := make(chan Result, 1)
	b.running = append(b.running, runningCall{id, result})
	switch {
	case cmp.Or(b.logErr, b.stop, ctx.Err()) != nil:
		result <- Errorf(skippedCall)
	case invalid != nil:
		result <- Errorf("%v", invalid)
	default:
		b.agent.Emit(CallStarted{call.ID, call.Tool.Name, call.Input, call.Effects})
		go func() {
			defer func() {
				if p := recover(); p != nil {
					result <- Errorf("%s failed inside rein: %v", call.Tool.Name, p)
				}
			}()
			result <- b.agent.run(ctx, call)
		}()
	}
}

// collect records the results of the running calls as they come in, in order.
func (b *batch) collect(ctx context.Context) {
	for _, call := range b.running {
		result := await(ctx, call.result)
		records := []*session.Record{resultRecord(call.id, result)}
		for _, r := range result.Records {
			if r.Message != nil {
				b.notes = append(b.notes, r)
			} else {
				records = append(records, r)
			}
		}
		if result.Stop != nil && b.stop == nil {
			b.stop = result.Stop
		}
		if b.logErr == nil {
			b.logErr = b.agent.Record(records...)
		}
	}
	b.running = nil
}

func await(ctx context.Context, result <-chan Result) Result {
	select {
	case r := <-result:
		return r
	case <-ctx.Done():
	}
	select {
	case r := <-result:
		return r
	case <-time.After(cancelGrace):
		return Errorf(abandonedCall)
	}
}

// invoke is the innermost ToolFunc.
func invoke(ctx context.Context, call *Call) Result {
	result, err := call.bound.run(ctx, call)
	switch {
	case err == nil:
		return result
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return Errorf("Interrupted before it finished.")
	default:
		failed := Errorf("%v", err)
		failed.Stop, _ = errors.AsType[*Stop](err)
		return failed
	}
}

func resultRecord(id string, r Result) *session.Record {
	block := llm.Block{Type: llm.ResultBlock, ID: id, Content: r.Content, IsError: r.IsError}
	record := session.NewMessage(session.FromTool, llm.UserMessage(block))
	if r.Detail != nil {
		record.Data = jsonx.Encode(r.Detail)
	}
	return record
}

// answerOpenCalls gives the same error result to each call that still lacks one.
func (a *Agent) answerOpenCalls(why string) error {
	var records []*session.Record
	for _, call := range a.window.Unanswered() {
		records = append(records, resultRecord(call.ID, Errorf("%s", why)))
	}
	return a.Record(records...)
}
