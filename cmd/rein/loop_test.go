package main

import (
	"testing"

	"rein/llm/llmtest"
)

func TestFixesABug(tt *testing.T) {
	t := newTrial(tt)
	t.put("calc.sh", "echo $((2 - 3))\n")
	e := t.play(llmtest.Use(bash("cat calc.sh")), llmtest.Use(bash("echo 'echo $((2 + 3))' > calc.sh")), llmtest.Use(bash("bash calc.sh")), llmtest.Say("修好了"))
	equal(t, e.last().Result(), "5")
	equal(t, e.stdout, "修好了\n")
	t.has(e.stderr, "→ Bash cat calc.sh", "4 steps")
}
