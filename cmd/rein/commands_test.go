package main

import (
	"strings"
	"testing"

	"rein/llm/llmtest"
)

func TestMistypedCommandSpendsNothing(tt *testing.T) {
	t := newTrial(tt)
	for line, want := range map[string]string{
		"sesions":                 "Did you mean rein sessions?",
		"Doctor":                  "Did you mean rein doctor?",
		"update":                  "write: rein -- update",
		"--model haiku undoo":     "Did you mean rein undo?",
		"config set model haiku":  `write: rein "config …"`,
		"team status":             `rein team has no command "status"`,
		"srve -p 8080":            "Did you mean rein serve?",
		"serve -p 8080":           "See rein serve --help",
		"mcp add a npx -p server": "See rein mcp add --help",
		"cron lst":                "See rein cron --help",
		"logout":                  "See rein logout --help",
	} {
		e := t.rein(strings.Fields(line)...).exits(2)
		t.has(e.stderr, want)
		equal(t, len(e.requests), 0)
	}
}

func TestAWordAfterPrintIsThePrompt(tt *testing.T) {
	t := newTrial(tt)
	for _, line := range [][]string{{"-p", "undo"}, {"-p", "--", "undo"}, {"undo the rename", "-p"}} {
		t.model.Play(llmtest.Steps())
		t.has(t.rein(line...).exits(0).last().Said, "undo")
	}
	t.has(t.rein("--", "undo").exits(2).stderr, "there is no terminal")
}

func TestCompletionKnowsValues(tt *testing.T) {
	t := newTrial(tt)
	t.rein("-p", "rename \x1b[31mthe loader").exits(0)
	id, _ := t.newestSession()
	offers := func(line string) string {
		return t.rein(strings.Split("__complete "+line, " ")...).exits(0).stdout
	}
	for line, want := range map[string]string{
		"un":                  "undo\t",
		"--resume ":           id + "\trename ",
		"trace " + id[:2]:     id,
		"-p --output-format ": "text\njson\nstream-json\n",
		"team --effort ":      "medium\n",
		"serve --model ":      "deepseek\n",
		"login ":              "kimi-cn\n",
		"mcp add --scope ":    "project\n",
		"usage --by ":         "day\n",
		"--permission-mode ":  "bypassPermissions\n",
	} {
		t.has(offers(line), want)
	}
	t.lacks(offers("diff "), "\x1b")
	t.lacks(offers("cron add --permission-mode "), "bypassPermissions")
}
