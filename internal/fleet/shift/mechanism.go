package shift

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"rein/agent"
	"rein/internal/guard/limit"
	"rein/internal/jsonx"
	"rein/internal/workspace"
	"rein/llm"
	"rein/session"
)

const name = "fleet"

// mechanism ties the agent to the shift. A checkpoint comes before each request
// and before each call, so a reply is in the store before anything is done about
// it, and so is a result before it is paid for.
func (s *shift) mechanism() agent.Mechanism {
	return agent.Mechanism{Name: name, Section: s.section, BeforeStep: s.beforeStep, WrapModel: s.wrapModel, WrapTool: s.wrapTool}
}

func (s *shift) section(context.Context, *agent.Agent) (string, []*session.Record, error) {
	return "You run as a job that nobody watches. Your result is the files that you leave in the checkout, committed or not, and your last message.", nil, nil
}

func (s *shift) wrapModel(ctx context.Context, step *agent.Step, next agent.ModelFunc) (*llm.Message, error) {
	if !step.Side {
		if reply := s.again(step); reply != nil {
			return reply, nil
		}
	}
	if err := s.save(nil); err != nil {
		return nil, err
	}
	reply, err := next(ctx, step)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = llm.AsError(err)
	return reply, err
}

// wrapTool surrounds the calls of children too.
func (s *shift) wrapTool(ctx context.Context, call *agent.Call, next agent.ToolFunc) agent.Result {
	if err := s.relocate(call); err != nil {
		return agent.Errorf("%v", err)
	}
	if why := s.forbids(call); why != "" {
		result := agent.Errorf("Not run: %s. No approval changes that: do the rest, and say what is left undone.", why)
		result.Records = []*session.Record{agent.Denied.New(agent.Denial{Tool: call.Tool.Name, CallID: call.ID, Input: call.Input})}
		return result
	}
	if call.Effects.Command != "" && !s.agent.Sandboxed(ctx) && ctx.Err() == nil {
		s.stop(errNoSandbox)
	}
	if s.work.Err() != nil || s.save(nil) != nil {
		return agent.Errorf("Not run: the job was stopped before this call started.")
	}
	// Whatever has waited may have let a command in the background get on.
	if !call.Effects.ReadOnly || call.Effects.Waits {
		defer s.touched.Store(true)
	}
	return next(ctx, call)
}

// relocate points a call at this shift's folder. The model has been told of the
// move, but its system prompt and all its history name the old one.
func (s *shift) relocate(call *agent.Call) error {
	if s.moves == nil || s.moves.Replace(string(call.Input)) == string(call.Input) {
		return nil
	}
	var input map[string]json.RawMessage
	if err := json.Unmarshal(call.Input, &input); err != nil {
		return err
	}
	for _, key := range []string{"file_path", "notebook_path", "path", "command"} {
		var text string
		if json.Unmarshal(input[key], &text) == nil {
			input[key] = jsonx.Encode(s.moves.Replace(text))
		}
	}
	return call.SetInput(jsonx.Encode(input))
}

// forbids says why a call must not run on a worker, whatever rules the submitter
// gave and whoever would approve it: they are not the worker's owner.
func (s *shift) forbids(call *agent.Call) string {
	e := call.Effects
	if e.Unconfined {
		return "a job never leaves the sandbox"
	}
	if call.Tool.Name == "Agent" && gjson.GetBytes(call.Input, "isolation").Str+gjson.GetBytes(call.Input, "name").Str != "" {
		return "a job has one checkout and no teammates, so leave out isolation and name"
	}
	for _, path := range slices.Concat(e.Reads, e.Writes) {
		switch path = workspace.Real(path); {
		case s.boundary.Zone(path) == workspace.Secret || workspace.Within("/proc", path):
			return path + " is hidden from jobs"
		// A search there would show each hidden file that a rule of the submitter's names.
		case !workspace.WithinAny(s.boundary.Readable, path) && slices.ContainsFunc(s.boundary.Secret, func(secret string) bool { return workspace.Within(path, secret) }):
			return path + " holds what is hidden from jobs, so name a folder further down"
		}
	}
	for _, path := range e.Writes {
		path = workspace.Real(path)
		inGit := slices.Contains(strings.Split(strings.ToLower(strings.TrimPrefix(path, s.folder.path)), string(filepath.Separator)), ".git")
		if inGit || !workspace.WithinAny([]string{s.folder.repo, s.folder.temp}, path) {
			return "a job's file tools write only to its checkout, and not to .git"
		}
	}
	return ""
}

// listen counts what the agent and its children use, and takes their questions.
func (s *shift) listen(e agent.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch what := e.What.(type) {
	case agent.Question:
		s.asked(what)
	case *session.Record:
		spend, spent := session.Spent.Of(what)
		switch {
		case spent && e.Child != nil:
			s.childUSD += limit.Dollars(spend)
			fallthrough
		case spent:
			s.progress.USD += limit.Dollars(spend)
		case what.From == session.FromModel && e.Child == nil:
			s.progress.Steps++
		case what.From == session.FromUser && e.Child == nil:
			s.unsent = ""
		default:
			return
		}
		s.report(s.progress)
	}
}
