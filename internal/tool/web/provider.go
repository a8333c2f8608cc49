package web

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"rein/internal/clip"
	"rein/llm"
	"rein/session"
)

// searchFee is what Anthropic and OpenAI charge for one search beside its tokens, in dollars.
const searchFee = 0.01

// findings are what a search gave, and the record of what it cost.
type findings struct {
	answer  string
	hits    []hit
	records []*session.Record
}

// askProvider has the model search in a request of its own, so that the pages,
// which are long, stay out of the conversation.
func askProvider(ctx context.Context, model llm.Model, in searchInput) (findings, error) {
	began, info := time.Now(), model.Info()
	reply, err := model.Stream(ctx, llm.Request{
		Search: &llm.Search{Allowed: in.Allowed, Blocked: in.Blocked}, Effort: "low", MaxTokens: 8000, IdleTimeout: 4 * patience,
		Messages: []*llm.Message{llm.UserMessage(llm.Text("Search the web for what follows. Give the facts found, briefly, each with its address.\n\n" + in.Query))},
	})
	if reply == nil {
		return findings{}, err
	}
	f, searches, failure := readFindings(reply)
	spend := session.NewSpend(info, reply.Usage, float64(searches)*searchFee, time.Since(began))
	f.records = []*session.Record{session.Spent.New(spend)}
	if err == nil && searches == 0 { // its answer would pass for one from the web
		err = errors.New(cmp.Or(failure, info.ID+" did not search"))
	}
	return f, err
}

// readFindings reads either provider's reply. It counts the searches that are
// charged for: not those that failed, nor the pages that OpenAI's model opens.
func readFindings(reply *llm.Message) (f findings, searches int, failure string) {
	var answer strings.Builder
	for _, b := range reply.Content {
		switch raw := gjson.ParseBytes(b.Raw); {
		case b.Type == llm.TextBlock: // a citation splits a sentence into blocks
			answer.WriteString(b.Text)
		case raw.Get("content.error_code").Exists():
			failure = "the provider says " + clip.Line(raw.Get("content.error_code").Str, 100)
		case raw.Get("status").Str == "failed", cmp.Or(raw.Get("action.type").Str, "search") != "search":
		case raw.Get("type").Str == "web_search_tool_result" || raw.Get("type").Str == "web_search_call":
			searches++
			for _, r := range append(raw.Get("content").Array(), raw.Get("action.sources").Array()...) {
				if address := r.Get("url").Str; address != "" {
					f.hits = append(f.hits, hit{title: r.Get("title").Str, url: address})
				}
			}
		}
	}
	f.answer = answer.String()
	return f, searches, failure
}
