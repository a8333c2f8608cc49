package goal

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/jsonx"
	"rein/llm"
)

//go:embed judge.md
var judgePrompt string

// maxTranscript is the most that a judge is shown, in bytes.
const maxTranscript = 64 << 10

// judge asks a second model whether the goal, if there is one, is met. The
// agent's own model stands in for one that gives no verdict.
func (c *checker) judge(ctx context.Context, a *agent.Agent) error {
	if c.terms.Goal == "" {
		return nil
	}
	var v verdict
	model, err := c.Judge(a.Model())
	if err == nil {
		v, err = c.consult(ctx, a, model)
	}
	final := func(err error) bool { return ctx.Err() != nil || errors.As(err, new(*agent.Stop)) }
	if err != nil && !final(err) {
		a.Notify("The judge gave no verdict: %v. Asking %s.", err, a.Model().Info().ID)
		v, err = c.consult(ctx, a, a.Model())
	}
	switch {
	case err == nil:
		return c.settle(a, v, "A judge does not find this shown to be true: "+c.terms.Goal+
			"\nDo what is missing, and show it with a call. The judge's reason:\n"+quote(v.Reason))
	case final(err):
		return err
	default:
		return &agent.Stop{Reason: Unmet, Detail: fmt.Sprintf("The work is unchecked, since the judge of --goal gave no verdict: %v. Resume to ask again.", err)}
	}
}

func (c *checker) consult(ctx context.Context, a *agent.Agent, model llm.Model) (verdict, error) {
	// A byte for each token of the window fits, whatever the language.
	size := min(maxTranscript, cmp.Or(model.Info().Window, maxTranscript))
	question := transcript(a.Window().Messages, size)
	if c.terms.Verify != "" {
		question += "\nAfter all of that, this command succeeded: " + c.terms.Verify + "\n"
	}
	reply, err := a.Consult(ctx, model, llm.Request{
		Prompt:   &llm.Prompt{Sections: []llm.Section{{Name: "judge", Text: judgePrompt}}},
		Messages: []*llm.Message{llm.UserMessage(llm.Text(question + "\nThe goal: " + c.terms.Goal))},
	})
	if err != nil {
		return verdict{}, err
	}
	v, ok := readVerdict(reply.Text())
	if !ok || reply.Stop.Unfinished() || reply.Stop == llm.Refusal {
		return verdict{}, fmt.Errorf("its reply was %q", clip.Line(reply.Text(), 200))
	}
	return v, nil
}

// readVerdict accepts a reply whose last line, and no other, is a verdict.
func readVerdict(reply string) (v verdict, ok bool) {
	read := func(line string) (met, isVerdict bool) {
		words := strings.FieldsFunc(strings.ToUpper(line), func(r rune) bool { return strings.ContainsRune(" \t\r\n*`#:.", r) })
		plain := strings.Join(words, " ")
		return plain == "VERDICT MET", plain == "VERDICT MET" || plain == "VERDICT NOT MET"
	}
	reply = strings.TrimSpace(reply)
	last := strings.LastIndexByte(reply, '\n') + 1
	for line := range strings.Lines(reply[:last]) {
		if _, isVerdict := read(line); isVerdict {
			return v, false
		}
	}
	met, ok := read(reply[last:])
	return verdict{"--goal", met, cmp.Or(clip.Head(strings.TrimSpace(reply[:last]), 2000), "no reason was given")}, ok
}

// entry is a line of the transcript. As JSON, nothing in its text can pass for
// another entry.
type entry struct {
	Kind   string `json:"kind"`
	ID     string `json:"id,omitempty"` // ties a result to its call
	Tool   string `json:"tool,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	Text   string `json:"text"`
}

const earlierLeftOut = `{"kind":"gap","text":"earlier entries are left out"}` + "\n"

// transcript returns as many of the newest entries as fit in size bytes.
func transcript(messages []*llm.Message, size int) string {
	var lines []string
	room := size - len(earlierLeftOut)
newestFirst:
	for _, m := range slices.Backward(messages) {
		for _, b := range slices.Backward(m.Content) {
			e, ok := entryFor(m.Role, b)
			if !ok {
				continue
			}
			e.Text = clip.Ends(e.Text, size/8, "")
			line := jsonx.Line(e)
			if room -= len(line); room < 0 {
				lines = append(lines, earlierLeftOut)
				break newestFirst
			}
			lines = append(lines, string(line))
		}
	}
	slices.Reverse(lines)
	return strings.Join(lines, "")
}

func entryFor(role llm.Role, b llm.Block) (entry, bool) {
	switch {
	case b.Type == llm.CallBlock:
		return entry{Kind: "call", ID: b.ID, Tool: b.Name, Text: string(b.Input)}, true
	case b.Type == llm.ResultBlock:
		return entry{Kind: "result", ID: b.ID, Failed: b.IsError, Text: llm.JoinText(b.Content)}, true
	case role == llm.Assistant:
		return entry{Kind: "claim", Text: b.Text}, b.Type == llm.TextBlock
	default:
		return entry{Kind: "message", Text: b.Text}, b.Type == llm.TextBlock
	}
}
