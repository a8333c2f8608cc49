package main

import (
	"fmt"
	"strings"
	"testing"

	"rein/llm/llmtest"
)

// wordServer is a language server for which each word that starts with BAD is an error.
const wordServer = `export LC_ALL=C
send() { printf 'Content-Length: %d\r\n\r\n%s' "${#1}" "$1"; }
touch by-the-server 2>/dev/null
while read -r _ size && read -r && read -rN "${size%$'\r'}" body; do
	[[ $body == *'"initialize"'* ]] && send '{"id":1,"result":{"capabilities":{}}}'
	[[ $body =~ \"uri\":\"([^\"]*)\" && $body == *'"text"'* ]] || continue
	found=$(grep -o 'BAD[0-9]*' <<<"$body" | sed 's/.*/{"message":"&","severity":1,"range":{"start":{"line":4}}},/' | tr -d '\n')
	send '{"method":"textDocument/publishDiagnostics","params":{"uri":"'"${BASH_REMATCH[1]}"'","diagnostics":['"$found"'{"message":"MILD","severity":2}]}}'
done`

func (t *trial) languageServer(script string) {
	t.put("server.sh", script)
	t.put("~/.config/rein/settings.json", fmt.Sprintf(`{"languageServers": {"words": {"command": ["bash", %q], "extensions": {"TXT": "words"}, "settleMs": 1}}}`, t.path("server.sh")))
}

func TestDiagnosticsNameOnlyWhatAnEditCaused(tt *testing.T) {
	t := newTrial(tt)
	t.languageServer(wordServer)
	t.put("中 文.txt", "BAD1 fine\n")
	flags := []string{"--dangerously-skip-permissions"} // so that it runs where there is no sandbox
	t.playWith(flags, llmtest.Use(call("Read", args{"file_path": "中 文.txt"})))
	equal(t, t.exists("by-the-server"), false)

	e := t.playWith(append(flags, "--continue"), llmtest.Use(call("Edit", args{"file_path": "中 文.txt", "old_string": "fine", "new_string": "BAD2 BAD1"})))
	equal(t, e.last().Count("中 文.txt:5: BAD2"), 1)
	equal(t, e.last().Count("中 文.txt:5: BAD1"), 1) // there were two, and one is old
	t.lacks(string(e.last().Body), "MILD")
}

func TestLanguageServerThatHangsOrDiesHoldsNothingUp(tt *testing.T) {
	for script, notice := range map[string]string{"sleep 600": "", "echo BROKEN >&2; exit 3": "words has failed: it ended with status 3: BROKEN", "yes": "words has failed"} {
		tt.Run(script, func(tt *testing.T) {
			t := newTrial(tt)
			t.languageServer(script)
			var replies []llmtest.Reply
			for i := range 3 {
				replies = append(replies, llmtest.Use(call("Write", args{"file_path": fmt.Sprint(i, ".txt"), "content": "x"})))
			}
			e := t.playWith([]string{"--dangerously-skip-permissions"}, replies...)
			t.has(e.stderr, notice)
			equal(t, strings.Count(e.stderr, "has failed"), min(1, len(notice)))
		})
	}
}
