package main

import (
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func TestSDKRewindsFiles(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdk(func(r *llmtest.Request) llmtest.Reply {
		_, names, _ := strings.Cut(r.Said, "Write: ")
		names, _, _ = strings.Cut(names, ".")
		reply := llmtest.Say("done")
		for name := range strings.FieldsSeq(names) {
			reply.Calls = append(reply.Calls, sdkWrite(name))
		}
		return reply
	},
		"--replay-user-messages", "--permission-prompt-tool=stdio", "--settings", `{"permissions":{"ask":["Edit(asks)"]}}`)
	var ids []string
	for _, names := range []string{"a", "b edited", "c"} {
		h.prompt("Write: " + names + ".")
		ids = append(ids, h.until("isReplay", "true").Get("uuid").Str)
		h.result()
	}
	t.put("edited", "by the user\n")
	t.has(h.control("rewind_files", args{"user_message_id": "other"}).Get("error").Str, "no user message")
	equal(t, h.control("rewind_files", args{"user_message_id": "other", "dry_run": true}).Get("response.canRewind").Raw, "false")
	equal(t, h.control("rewind_files", args{"user_message_id": ids[1], "dry_run": true}).Get("response.filesChanged.#").Int(), 3)
	equal(t, t.sh("ls"), "a\nb\nc\nedited\n")

	result := h.control("rewind_files", args{"user_message_id": ids[1]}).Get("response")
	equal(t, result.Get("[canRewind,skippedLinks,filesChanged.#]").Raw, "[true,1,2]")
	equal(t, t.sh("ls; cat edited"), "a\nedited\nby the user\n")
	t.has(h.all("content"), "edited is not rewound")

	h.prompt("Write: asks.")
	q := h.asked()
	t.has(h.control("rewind_files", args{"user_message_id": ids[0]}).Get("error").Str, "at work")
	h.allow(q, "updatedInput", q.Get("request.input").Value())
	h.result()
	e := h.hangUp().exits(0)
	t.has(string(e.last().Body), "put files back", t.path("c"))
	equal(t, t.get("asks"), "x\n")

	h = t.sdk(llmtest.Steps(), "--continue", "--fork-session")
	t.has(h.control("rewind_files", args{"user_message_id": ids[0]}).Get("error").Str, "no user message")
	h.hangUp()
	h = t.sdk(llmtest.Steps(), "--continue", "--settings", `{"undo":{"enabled":false}}`)
	t.has(h.control("rewind_files", args{"user_message_id": ids[0]}).Get("error").Str, "undo.enabled")
	h.hangUp()
	h = t.sdk(llmtest.Steps(), "--continue")
	h.control("rewind_files", args{"user_message_id": ids[0]})
	equal(t, t.sh("ls"), "edited\n")
	h.hangUp().exits(0)
}

func TestSDKReportsTheWindowAndTheKey(tt *testing.T) {
	t := newTrial(tt)
	h := t.sdk(llmtest.Steps())
	equal(t, h.control("get_context_usage", args{}).Get("response.totalTokens").Raw, "0")
	h.prompt("go")
	h.result()
	usage := h.control("get_context_usage", args{}).Get("response")
	e := h.hangUp().exits(0)
	report := t.rein("context", "--json").result()
	equal(t, usage.Get("totalTokens").Value(), report["tokens"])
	equal(t, usage.Get("maxTokens").Value(), report["window"])
	equal(t, usage.Get("categories.#(tokens>0)#.id").Raw, `["system_prompt","system_tools","messages","free_space"]`)
	equal(t, usage.Get("model").Str+" "+h.all("apiKeySource"), e.last().Model+" ANTHROPIC_API_KEY")
}
