package compact

import (
	"fmt"
	"slices"
	"strings"

	"rein/agent"
	"rein/internal/clip"
	"rein/llm"
	"rein/session"
)

// requests holds all that the user has said.
type requests struct {
	texts    []string
	position []int // of each, among all messages
	messages int
}

func (q *requests) observe(r *session.Record) {
	if r.Message == nil {
		return
	}
	if q.messages++; r.From == session.FromUser && len(r.Message.Content) > 0 {
		q.texts, q.position = append(q.texts, r.Message.Text()), append(q.position, q.messages)
	}
}

// before returns the requests that are not among the last staying messages.
// Past the budget, in bytes, the first and the newest ones are preferred, and
// cut reports that the log has more.
func (q *requests) before(staying, budget int) (texts []string, cut bool) {
	n, _ := slices.BinarySearch(q.position, q.messages-staying+1)
	texts = slices.Compact(slices.Clone(q.texts[:n]))
	if len(strings.Join(texts, "")) <= budget {
		return texts, false
	}
	const why = "the log has the whole message"
	first := clip.Ends(texts[0], max(budget/2, budget-len(strings.Join(texts[1:], ""))), why)
	var newest []string
	for i, room := len(texts)-1, budget-len(first); i > 0; i-- {
		if len(texts[i]) > room && newest != nil {
			newest = append(newest, fmt.Sprintf("[%d more of the user's messages are in the log only]", i))
			break
		}
		newest, room = append(newest, clip.Ends(texts[i], max(room, 0), why)), room-len(texts[i])
	}
	slices.Reverse(newest)
	return append([]string{first}, newest...), true
}

const accountHeading = "Your own account of the work so far:\n"

// leadMessage stands in for the messages that leave the window: the user's
// words, what the mechanisms keep (so many tokens each at most), and the account.
func leadMessage(a *agent.Agent, words []string, account string, keepTokens int) *llm.Message {
	blocks := []llm.Block{agent.Reminder("Older messages have left your window. First, what the user said in them, word for word and oldest first.")}
	for _, text := range words {
		blocks = append(blocks, llm.Text(text))
	}
	for _, kept := range a.Kept() {
		blocks = append(blocks, agent.Reminder(clip.Ends(kept.Text, keepTokens*bytesPerToken, "the log has it whole")))
	}
	blocks = append(blocks,
		agent.Reminder(accountHeading+account),
		agent.Reminder("Every earlier message is in "+a.LogPath()+", one JSON object to a line; search it for a detail that you need. "+
			"Files that you read before must be read again before you rely on them. Carry on with the user's latest request."))
	return llm.UserMessage(blocks...)
}

// previousAccount returns the account from the last compaction, or "".
func previousAccount(w session.Window) string {
	for _, m := range w.Messages[:min(1, len(w.Messages))] {
		for _, b := range slices.Backward(m.Content) {
			if _, account, ok := strings.Cut(b.Text, accountHeading); ok {
				return strings.TrimSuffix(account, "\n</system-reminder>")
			}
		}
	}
	return ""
}
