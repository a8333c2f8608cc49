package main

import (
	"testing"

	"rein/llm/llmtest"
)

func TestResumeEchoesTheReasoningOfEarlierCalls(tt *testing.T) {
	t := providerTrial(tt)
	providerPresets(t, "deepseek")
	t.playWith([]string{"--model", "deepseek"}, thinks("FIRST", "true"), thinks("SECOND", "true"))
	t.has(string(t.playWith([]string{"--continue"}).last().Body), `"reasoning_content":"FIRST"`, `"reasoning_content":"SECOND"`)
}

func TestResumeKeepsThePrefixThoughTheProjectHasChanged(tt *testing.T) {
	t := newTrial(tt)
	t.sh("git init -q; git commit -q --allow-empty -m first")
	before := t.play(llmtest.Use(bash("true"))).last()
	t.sh("echo new > made; git checkout -qb other; git commit -q --allow-empty -m second")
	after := t.playWith([]string{"--continue"}).last()
	equal(t, after.System, before.System)
	equal(t, after.Usage.CacheRead, before.Usage.Prompt())
}
