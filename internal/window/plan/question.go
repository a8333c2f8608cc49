package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/session"
)

type questionInput struct {
	Questions []question `json:"questions" jsonschema:"1 to 4"`
}

type question struct {
	Question    string   `json:"question"`
	Header      string   `json:"header,omitempty" jsonschema:"the topic, in a word or two"`
	Options     []option `json:"options" jsonschema:"2 to 4, the one you advise first; the user can always answer in their own words"`
	MultiSelect bool     `json:"multiSelect,omitempty"`
}

type option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
	Preview     string `json:"preview,omitempty" jsonschema:"a sample of the outcome"`
}

// decision is a question with the user's answer.
type decision struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

func (d decision) String() string { return "Q: " + d.Question + "\nA: " + d.Answer }

const decided session.Kind[decision] = "decision"

const (
	maxQuestions = 4
	maxOptions   = 4
	// keptDecisions is how many of the newest answers outlast compaction.
	keptDecisions = 12
)

const nobodyToAsk = "Nobody is there to answer. Make the most sensible choice yourself, one that is easy to undo, " +
	"and say in your final answer what you chose and why. Do not ask again."

// Questions returns the mechanism that lets the model ask the user.
func Questions() agent.Mechanism {
	tool := agent.NewTool("AskUserQuestion",
		"Ask the user to choose, where the choice is theirs and a wrong guess would be costly. Not for what you can look up.",
		func(in questionInput) agent.Effects {
			if len(in.Questions) == 0 {
				return inSession("")
			}
			return inSession(in.Questions[0].Question)
		}, askQuestions)
	tool.Deferred = true
	var decisions []string
	return agent.Mechanism{
		Name: "questions", Tools: []*agent.Tool{tool},
		Observe: func(r *session.Record) {
			if d, ok := decided.Of(r); ok {
				decisions = append(decisions[max(0, len(decisions)+1-keptDecisions):], d.String())
			}
		},
		Keep: func() string {
			if len(decisions) == 0 {
				return ""
			}
			return "The user's answers to your questions:\n" + strings.Join(decisions, "\n")
		},
	}
}

func askQuestions(ctx context.Context, call *agent.Call, in questionInput) (agent.Result, error) {
	if err := in.check(); err != nil {
		return agent.Errorf("Not asked: %v.", err), nil
	}
	var lines []string
	var records []*session.Record
	for _, q := range in.Questions {
		answer, err := ask(ctx, call, q.forUser())
		if err != nil { // the answers so far still count
			lines = append(lines, "The user interrupted before answering: "+q.Question)
			break
		}
		if answer.Unattended {
			lines = append(lines, nobodyToAsk)
			break
		}
		d := decision{q.Question, q.forUser().InWords(answer)}
		if d.Answer == "" {
			d.Answer = "(none: the user leaves this to you)"
		}
		lines, records = append(lines, d.String()), append(records, decided.New(d))
	}
	return say(strings.Join(lines, "\n"), records...), nil
}

func (in questionInput) check() error {
	if n := len(in.Questions); n < 1 || n > maxQuestions {
		return fmt.Errorf("there must be 1 to %d questions, not %d", maxQuestions, n)
	}
	for _, q := range in.Questions {
		if strings.TrimSpace(q.Question) == "" {
			return errors.New("a question is empty")
		}
		if n := len(q.Options); n < 2 || n > maxOptions {
			return fmt.Errorf("%q must have 2 to %d options, not %d", q.Question, maxOptions, n)
		}
		for i, o := range q.Options {
			if strings.TrimSpace(o.Label) == "" || slices.ContainsFunc(q.Options[:i], func(other option) bool { return other.Label == o.Label }) {
				return fmt.Errorf("each option of %q needs a label of its own", q.Question)
			}
		}
	}
	return nil
}

// forUser returns the question as fronts show it. A choice's key is its label.
func (q question) forUser() agent.Question {
	shown := agent.Question{Title: q.Question, Detail: q.Header, Many: q.MultiSelect}
	for _, o := range q.Options {
		shown.Choices = append(shown.Choices, agent.Choice{Key: o.Label, Label: o.Label, Detail: strings.TrimSpace(o.Description + "\n" + o.Preview)})
	}
	return shown
}
