package host

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

// maxImage is what every host of Claude's API accepts: 5 MB as base64.
const maxImage = 5_000_000 / 4 * 3

// Media returns an image or a PDF for a prompt. Its bytes say what it is.
func Media(data []byte) (llm.Block, error) {
	switch kind := http.DetectContentType(data); {
	case kind == "application/pdf":
		return llm.Media(kind, data), nil
	case !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind):
		return llm.Block{}, errors.New("an attachment is not PNG, JPEG, GIF, WebP or PDF: save it to a file, and name the file")
	case len(data) > maxImage:
		return llm.Block{}, fmt.Errorf("an image has %d bytes, and the limit is %d: save it to a file, which Read scales down", len(data), maxImage)
	default:
		return llm.Media(kind, data), nil
	}
}

// Prompt returns what the user sent as an input, less the blank texts that servers refuse.
func Prompt(content []llm.Block) (agent.Input, error) {
	content = slices.DeleteFunc(content, func(b llm.Block) bool { return b.Type == llm.TextBlock && strings.TrimSpace(b.Text) == "" })
	if len(content) == 0 {
		return agent.Input{}, errors.New("the prompt is empty")
	}
	return agent.Input{From: session.FromUser, Content: content, Wakes: true}, nil
}
