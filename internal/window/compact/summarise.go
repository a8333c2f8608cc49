package compact

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/llm"
	"rein/session"
)

//go:embed summarise.md
var instruction string

var (
	errEmpty   = errors.New("the model's summary was empty")
	errTooLong = errors.New("the model's summary was too long")
)

// summarise returns an account of the first drop messages of the window.
func summarise(ctx context.Context, a *agent.Agent, drop int, j job) (string, error) {
	w := a.Window()
	most := min(j.limits.At/6, 8_000) // tokens
	// The whole window comes first, because the cache holds exactly that.
	from, messages := len(w.Epoch.Lead), w.Messages
	if j.forced {
		messages = messages[:drop]
	}
	var account string
	var problem error
	tries := 1
	if j.forced || j.manual {
		tries++ // asking for half the length
	}
	for poor := 0; poor < tries && from < drop; {
		reply, err := a.Consult(ctx, a.Model(), summaryRequest(a, messages, j, most>>poor))
		if failure := llm.AsError(err); failure != nil && slices.Contains([]llm.ErrorKind{llm.TooLong, llm.BadMedia, llm.BadThinking}, failure.Kind) {
			if failure.Kind == llm.TooLong && len(messages) <= drop || problem != nil {
				from = nextStep(w.Messages[:drop], from+(drop-from)/3)
			}
			problem, messages = errors.New(failure.Cause()), without(w, from, drop)
			continue
		}
		if err != nil { // the server is down or the budget spent: a later try loses nothing
			return "", err
		}
		switch account = strings.TrimSpace(reply.Text()); {
		case account == "" || reply.Stop == llm.Refusal || len(reply.Calls()) > 0:
			account, problem = "", errEmpty
		case reply.Stop.CutOff() || len(account) > 2*most*bytesPerToken:
			problem = errTooLong
		default:
			return outline(w.Messages[len(w.Epoch.Lead):from], most/2) + account, nil
		}
		poor++
	}
	if !j.forced {
		return "", problem
	}
	if problem != nil {
		a.Notify("No full account of the older messages could be had (%s). The model goes on from an outline and the log.", clip.Line(problem.Error(), 200))
	}
	if account == "" {
		account = previousAccount(w)
	}
	return clip.Ends(account, most*bytesPerToken, "see the log") + "\n" + outline(w.Messages[:drop], most/2), nil
}

func summaryRequest(a *agent.Agent, messages []*llm.Message, j job, tokens int) llm.Request {
	text := fmt.Sprintf("%sUse at most %d words.", instruction, max(tokens/3, 50))
	if j.focus != "" {
		text += "\nThe user asks you to focus on: " + j.focus
	}
	// Any other prompt, tools or effort would miss the cache.
	req := llm.Request{Prompt: a.Window().Epoch.Prompt, Effort: a.Effort(), Messages: append(slices.Clip(messages), llm.UserMessage(agent.Reminder(text)))}
	if j.limits.Window > 0 && j.limits.Window < 200_000 {
		req.MaxTokens = j.limits.Window / 8
	}
	return req
}

// nextStep returns the index of the first reply after i, or the end.
func nextStep(messages []*llm.Message, i int) int {
	for i++; i < len(messages); i++ {
		if messages[i].Role == llm.Assistant {
			return i
		}
	}
	return len(messages)
}

// without returns the window's first drop messages, less the oldest ones up to
// from, and less the thinking and media that a changed prefix cannot carry.
func without(w session.Window, from, drop int) []*llm.Message {
	lead := append(slices.Clone(w.Epoch.Lead), llm.UserMessage(agent.Reminder("Some earlier messages may be left out here.")))
	w.Messages = w.Messages[:drop]
	w.Apply(&session.Record{Epoch: &session.Epoch{Drop: from, Lead: lead, DropMedia: true}})
	return w.Messages
}

// outline lists the newest of the calls in messages, for those that no summary covers.
func outline(messages []*llm.Message, tokens int) string {
	var lines []string
	for _, m := range messages {
		for _, call := range m.Calls() {
			lines = append(lines, "- "+call.Name+" "+clip.Line(string(call.Input), 120))
		}
	}
	if lines == nil {
		return ""
	}
	return "Of these earlier calls only the log has the results:\n" + clip.Tail(strings.Join(lines, "\n"), tokens*bytesPerToken) + "\n\n"
}
