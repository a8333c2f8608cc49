//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"rein/llm/llmtest"
)

// providerFakeKeyring stands in for secret-tool and for security, with one entry.
const providerFakeKeyring = `#!/bin/bash
echo "$*" >> ~/keyring-arguments
[ -e ~/keyring-locked ] && { echo "it is locked" >&2; exit 1; }
case $1 in
store) cat > ~/keyring ;;
-i) read -r line; printf "$(sed 's/../\\x&/g' <<< "${line##* }")" > ~/keyring ;;
lookup | find-*) cat ~/keyring 2> /dev/null ;;
clear | delete-*) rm ~/keyring ;;
esac
`

func providerLoginTrial(tt *testing.T) *trial {
	t := providerTrial(tt)
	t.put("~/fake", providerFakeKeyring)
	t.sh("mkdir ~/bin; for name in secret-tool security; do install ~/fake ~/bin/$name; done")
	t.setenv("PATH=" + t.path("~/bin") + ":" + os.Getenv("PATH"))
	providerPresets(t, "deepseek")
	t.setenv("TRIAL_KEY=")
	return t
}

func providerLogIn(t *trial, input string, arguments ...string) ending {
	t.stdin = strings.NewReader(input)
	defer func() { t.stdin = nil }()
	return t.rein(append([]string{"login"}, arguments...)...)
}

func TestProviderLoginUsesTheKeyring(tt *testing.T) {
	t := providerLoginTrial(tt)
	t.has(providerLogIn(t, "\uFEFF"+testKey+"\r\n", "DeepSeek").exits(0).stderr, "deepseek/deepseek-v4-pro works", "system keyring")
	equal(t, t.get("~/keyring"), testKey)
	t.lacks(t.get("~/keyring-arguments")+t.get("~/.local/state/rein/logins.json"), testKey)
	e := t.play()
	equal(t, e.last().Header.Get("Authorization"), "Bearer "+testKey)
	t.has(e.stderr, "from rein login")

	t.put("~/keyring-locked", "")
	t.has(t.run(llmtest.Steps()).exits(1).stderr, "it is locked", "rein login deepseek")
	t.sh("rm ~/keyring-locked")
	t.rein("logout", "deepseek").exits(0)
	equal(t, t.exists("~/keyring"), false)
	t.has(t.run(llmtest.Steps()).exits(1).stderr, "no API key")
}

func TestProviderLoginFallsBackOnAPrivateFile(tt *testing.T) {
	t := providerLoginTrial(tt)
	t.put("~/keyring-locked", "")
	t.model.Play(llmtest.Steps(llmtest.Reply{Status: 401, Text: "no"}))
	t.has(providerLogIn(t, "sk-short", "deepseek").exits(1).stderr, "nothing was stored", "cut short")
	t.has(providerLogIn(t, "", "deepseek").exits(2).stderr, "no key was given")
	t.has(providerLogIn(t, "").exits(2).stderr, "name a provider", "kimi-cn")
	equal(t, t.exists("~/.local/state/rein/logins.json"), false)

	t.has(providerLogIn(t, testKey, "openai-chat", "--base-url", t.model.URL, "--model", "mine").exits(0).stderr, "only you can read")
	file, err := os.Stat(t.path("~/.local/state/rein/logins.json"))
	t.must(err)
	equal(t, file.Mode().Perm(), 0o600)
	last := t.play().last()
	equal(t, last.Model+" "+last.Header.Get("Authorization"), "mine Bearer "+testKey)
}

// providerTerminal starts rein at a terminal. answer waits for a question and
// types a reply; shown returns all that the terminal has shown.
func providerTerminal(t *trial, arguments ...string) (p *process, answer func(question, reply string), shown func() string) {
	terminal, line, err := pty.Open()
	t.must(err)
	t.Cleanup(func() { terminal.Close() })
	p = t.command(arguments...)
	p.Stdin, p.Stderr = line, line
	t.must(p.Start())
	t.must(line.Close())
	var seen strings.Builder
	screen := bufio.NewReader(io.TeeReader(terminal, &seen))
	answer = func(question, reply string) {
		for text := ""; !strings.HasSuffix(text, question); {
			r, _, err := screen.ReadRune()
			if err != nil {
				t.Fatalf("no %q in: %s", question, &seen)
			}
			text += string(r)
		}
		_, err := terminal.WriteString(reply)
		t.must(err)
	}
	return p, answer, func() string {
		_, _ = io.Copy(io.Discard, screen) // a terminal ends in an error
		return seen.String()
	}
}

func TestProviderSetUpIsGuidedAtATerminal(tt *testing.T) {
	t := providerLoginTrial(tt)
	p, answer, shown := providerTerminal(t, "login")
	answer("by number or name: ", "deepseek\r")
	answer("(not shown): ", "half\x03")
	shown()
	equal(t, len(p.wait().exits(130).requests), 0)

	p, answer, shown = providerTerminal(t, "models")
	answer("by number or name: ", "deepseek\r")
	answer("(not shown): ", testKey+"\r")
	t.lacks(shown(), testKey)
	t.has(p.wait().exits(0).stdout, "deepseek/deepseek-flash")
}
