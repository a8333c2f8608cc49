package acp

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"rein/agent"
	"rein/internal/front/messages/host"
	"rein/llm"
)

// block is content as the protocol has it.
type block struct {
	Type, Text, URI string
	Data            []byte
	Resource        struct {
		URI, Text string
		Blob      []byte
	}
}

// readPrompt keeps the name of a mentioned file in its sentence, and has what it holds follow.
func readPrompt(blocks []block) (agent.Input, error) {
	var words strings.Builder
	var attached []llm.Block
	for _, b := range blocks {
		switch b.Type {
		case "text":
			words.WriteString(b.Text)
		case "resource_link":
			words.WriteString(mention(b.URI))
		case "resource":
			words.WriteString(mention(b.Resource.URI))
			if b.Data = b.Resource.Blob; b.Data == nil {
				attached = append(attached, llm.Text(fmt.Sprintf("%s%q>\n%s\n</attached>", attachment, b.Resource.URI, b.Resource.Text)))
				continue
			}
			fallthrough
		case "image":
			media, err := host.Media(b.Data)
			if err != nil {
				return agent.Input{}, err
			}
			attached = append(attached, media)
		default:
			return agent.Input{}, fmt.Errorf("a prompt cannot hold a block of type %.100q", b.Type)
		}
	}
	return host.Prompt(append([]llm.Block{llm.Text(words.String())}, attached...))
}

// attachment starts a text that the editor added to the user's own words.
const attachment = "<attached uri="

// mention names a file by its path, which the model's tools take, and anything else by its address.
func mention(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return "<" + uri + ">"
	}
	path := u.Path
	if rest := strings.TrimPrefix(path, "/"); filepath.VolumeName(rest) != "" { // as in /C:/work
		path = rest
	}
	return "`" + strings.TrimSuffix(filepath.FromSlash(path)+"#"+u.Fragment, "#") + "`"
}

func text(s string) object { return object{"type": "text", "text": s} }

// shown returns a block as the editor takes it, or nil if there is nothing to show.
func shown(b llm.Block) object {
	switch {
	case b.Type == llm.MediaBlock && strings.HasPrefix(b.MediaType, "image/"):
		return object{"type": "image", "mimeType": b.MediaType, "data": b.Data}
	case b.Text == "" || strings.HasPrefix(b.Text, attachment):
		return nil
	default:
		return text(b.Text)
	}
}

// verbatim is a tool call's content that an editor will not read as Markdown.
func verbatim(s string) object {
	longest, run := 2, 0
	for _, b := range []byte(s) {
		if run++; b != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return content(text(fence + "\n" + strings.TrimSuffix(s, "\n") + "\n" + fence))
}

func content(block object) object { return object{"type": "content", "content": block} }

// diffs turns each hunk of a unified diff into the two texts that an editor compares.
func diffs(path, unified string, created bool) []object {
	list := []object{}
	for _, hunk := range strings.Split(unified, "\n@@ ")[1:] {
		var before, after []byte
		var last byte
		_, lines, _ := strings.Cut(hunk, "\n")
		for line := range strings.Lines(lines) {
			mark, rest := line[0], strings.TrimSuffix(line[1:], "\n")+"\n"
			if mark == '\\' { // the line before has no end
				if last != '+' {
					before = before[:max(0, len(before)-1)]
				}
				if last != '-' {
					after = after[:max(0, len(after)-1)]
				}
				continue
			}
			if last = mark; mark != '+' {
				before = append(before, rest...)
			}
			if mark != '-' {
				after = append(after, rest...)
			}
		}
		diff := object{"type": "diff", "path": path, "oldText": string(before), "newText": string(after)}
		if created {
			diff["oldText"] = nil
		}
		list = append(list, diff)
	}
	return list
}
