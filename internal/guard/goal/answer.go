package goal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

// AnswerTool is the tool that an agent has if its answer must match a schema.
const AnswerTool = "StructuredOutput"

// Answered is the kind of record that holds an answer which matches the schema.
// The last one of a completed run is the run's.
const Answered session.Kind[json.RawMessage] = "structured_output"

const listedSchema session.Kind[string] = "answer_schema"

const answerDescription = "Give your final answer, once the work is done. A program reads it, so it counts only through this tool. The call ends your turn."

// answer holds the model to a schema. The zero value expects nothing.
type answer struct {
	schema *schema
	tool   *agent.Tool
	listed string // the schema of the present epoch's tool, or ""

	calls   []string        // the ids of the last reply's calls to the tool
	given   json.RawMessage // by the last of them that was valid
	news    bool            // since that reply, there is something that the model must read
	misses  int             // since the user's last input or the last valid answer
	problem string          // with the last miss
}

func (s *answer) expect(ws *workspace.Workspace, source string) (err error) {
	if s.schema, err = loadSchema(ws, source); err != nil {
		return err
	}
	s.tool, err = agent.NewRawTool(AnswerTool, answerDescription, s.schema.input,
		func(json.RawMessage) agent.Effects { return agent.Effects{ReadOnly: true, Ordered: true} },
		func(_ context.Context, _ *agent.Call, input json.RawMessage) (agent.Result, error) {
			value, err := s.schema.match(s.schema.unwrap(input))
			if err != nil {
				return agent.Result{}, err
			}
			result := agent.Text("Accepted.")
			result.Records = []*session.Record{Answered.New(value)}
			return result, nil
		})
	return err
}

func (s *answer) observe(r *session.Record) {
	if listed, ok := listedSchema.Of(r); ok {
		s.listed = listed
	}
	if s.tool == nil {
		return
	}
	if value, ok := Answered.Of(r); ok {
		s.given, s.misses = value, 0
	}
	if v, ok := checked.Of(r); ok && v.Check == schemaCheck {
		s.misses, s.problem = s.misses+1, v.Reason
	}
	switch {
	case r.Message == nil:
	case r.From == session.FromModel:
		s.calls, s.given, s.news = nil, nil, false
		for _, call := range r.Message.Calls() {
			if call.Name == AnswerTool {
				s.calls = append(s.calls, call.ID)
			}
		}
	case r.From == session.FromUser:
		s.misses, s.news = 0, true
	case r.From != session.FromTool:
		s.news = true
	case r.Message.Content[0].IsError:
		s.news = true
		if result := r.Message.Content[0]; slices.Contains(s.calls, result.ID) {
			s.misses, s.problem = s.misses+1, llm.JoinText(result.Content)
		}
	}
}

// wanted is the schema that the tool list should have, or "".
func (s *answer) wanted() string {
	if s.tool == nil {
		return ""
	}
	return string(s.schema.input)
}

// start begins an epoch if a resumed one has the tool with another schema than
// this run's, or lacks it.
func (s *answer) start(ctx context.Context, a *agent.Agent) error {
	if a.Window().Epoch == nil || s.listed == s.wanted() {
		return nil
	}
	return a.Renew(ctx, a.Model(), session.Epoch{Reason: "schema"})
}

// section adds nothing to the prompt, and logs the schema that it is rendered with.
func (s *answer) section(context.Context, *agent.Agent) (text string, records []*session.Record, err error) {
	if s.listed != s.wanted() {
		records = append(records, listedSchema.New(s.wanted()))
	}
	return "", records, nil
}

// conclude makes an accepted answer the model's last reply.
func (s *answer) conclude(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
	if step.Side || s.given == nil || s.news {
		return next(ctx, step)
	}
	return step.Conclude(string(s.given)), nil
}

const schemaCheck = "--json-schema"

// check reports whether the last reply is JSON that matches, which it also is
// if the model wrote it without the tool. If not, it sends the model back.
func (s *answer) check(a *agent.Agent, reply *llm.Message) (bool, error) {
	if s.tool == nil {
		return true, nil
	}
	value, err := s.schema.match([]byte(reply.Text()))
	if err == nil {
		err = a.Record(Answered.New(value))
		return err == nil, err
	}
	if err := a.Record(checked.New(verdict{Check: schemaCheck, Reason: clip.Line(err.Error(), 400)})); err != nil {
		return false, err
	}
	if s.misses < maxTries {
		a.Tell(name, "You are not done. Give your final answer, as it stands now, by calling "+AnswerTool+".")
	}
	return false, s.exhausted()
}

// exhausted returns the end of a run that has used up its tries, or nil.
func (s *answer) exhausted() error {
	if s.misses >= maxTries {
		return &agent.Stop{Reason: NoAnswer, Detail: fmt.Sprintf(
			"Stopped, since %d answers in a row did not match --json-schema. The last: %s", s.misses, clip.Line(s.problem, 400))}
	}
	return nil
}
