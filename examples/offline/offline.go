// Package offline lets the examples run without a key: a scripted model answers,
// in a folder that is thrown away. With -live, the real one does.
package offline

import (
	"log"
	"os"
	"path/filepath"
	"slices"

	"rein"
	"rein/llm"
	"rein/llm/anthropic"
	"rein/llm/llmtest"
)

var live = slices.Contains(os.Args[1:], "-live")

// Must ends the program if there is an error.
func Must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Model returns a model that gives these replies.
func Model(replies ...llmtest.Reply) llm.Model {
	c := anthropic.Config{Key: os.Getenv("ANTHROPIC_API_KEY"), KeyName: "ANTHROPIC_API_KEY"}
	if !live {
		c = anthropic.Config{BaseURL: Must(llmtest.Start(llmtest.Steps(replies...))).URL}
	}
	return Must(anthropic.New(llm.Lookup(llm.DefaultModel), c))
}

// Options returns those of an agent in an empty project, whose model gives
// these replies. remove deletes the project.
func Options(replies ...llmtest.Reply) (o rein.Options, remove func()) {
	home := Must(os.MkdirTemp("", "rein-example-"))
	o.Dir = filepath.Join(home, "project")
	Must(0, os.Mkdir(o.Dir, 0o700))
	if !live {
		o.Env = Must(llmtest.Start(llmtest.Steps(replies...))).Env(home)
	}
	return o, func() { os.RemoveAll(home) }
}

// Use is a reply that calls one tool.
func Use(tool string, input map[string]any) llmtest.Reply {
	return llmtest.Use(llmtest.Call{Name: tool, Input: input})
}
