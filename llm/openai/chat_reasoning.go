package openai

import (
	"encoding/json"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"rein/internal/jsonx"
	"rein/llm"
)

const thinkOpen, thinkClose = "<think>", "</think>"

// tagSplitter tells reasoning from text in content that starts with <think>,
// however it is cut into pieces. Later in the content, the tag is only text.
type tagSplitter struct {
	state tagState
	held  string // what may yet turn out to be a tag
	found bool
}

type tagState int

const (
	beforeText tagState = iota
	inThought
	afterThought
	inText
)

func (s *tagSplitter) split(piece string, emit func(llm.BlockType, string)) {
	piece, s.held = s.held+piece, ""
	if s.state == beforeText {
		start := strings.TrimLeftFunc(piece, unicode.IsSpace)
		switch rest, opens := strings.CutPrefix(start, thinkOpen); {
		case opens:
			piece, s.state, s.found = rest, inThought, true
		case strings.HasPrefix(thinkOpen, start) && len(piece)-len(start) < 64:
			s.held = piece
			return
		default:
			s.state = inText
		}
	}
	if s.state == inThought {
		thought, rest, closes := strings.Cut(piece, thinkClose)
		if i := strings.LastIndexByte(thought, '<'); !closes && i >= 0 && strings.HasPrefix(thinkClose, thought[i:]) {
			thought, s.held = thought[:i], thought[i:]
		}
		emit(llm.ThinkingBlock, thought)
		if !closes {
			return
		}
		piece, s.state = rest, afterThought
	}
	if s.state == afterThought {
		if piece = strings.TrimLeft(piece, "\r\n"); piece == "" {
			return
		}
		s.state = inText
	}
	emit(llm.TextBlock, piece)
}

// flush gives up what was held, at the end of the content.
func (s *tagSplitter) flush(emit func(llm.BlockType, string)) {
	if s.state == inThought {
		emit(llm.ThinkingBlock, s.held)
	} else {
		emit(llm.TextBlock, s.held)
	}
	s.held = ""
}

// reasoningDetails joins OpenRouter's fragments into the entries that it wants
// back: a signature holds for the whole of a text, and for no part of it.
type reasoningDetails []*reasoningDetail

type reasoningDetail struct {
	kind    string // the type and the index
	members object
	text    map[string]*strings.Builder
}

func (d *reasoningDetails) take(fragments gjson.Result) {
	for _, fragment := range fragments.Array() {
		if !fragment.IsObject() {
			continue
		}
		kind := fragment.Get("type").Str + fragment.Get("index").Raw
		if n := len(*d); n == 0 || (*d)[n-1].kind != kind || fragment.Get("data").Exists() { // encrypted data comes whole
			*d = append(*d, &reasoningDetail{kind, object{}, map[string]*strings.Builder{}})
		}
		detail := (*d)[len(*d)-1]
		for name, value := range fragment.ForEach {
			if name.Str == "text" || name.Str == "summary" {
				if detail.text[name.Str] == nil {
					detail.text[name.Str] = new(strings.Builder)
				}
				detail.text[name.Str].WriteString(value.Str)
			} else if raw := keep(value); raw != nil && value.Raw != `""` {
				detail.members[name.Str] = raw
			}
		}
	}
}

func (d *reasoningDetails) finish() json.RawMessage {
	if len(*d) == 0 {
		return nil
	}
	list := make([]object, len(*d))
	for i, detail := range *d {
		for name, text := range detail.text {
			detail.members[name] = text.String()
		}
		list[i] = detail.members
	}
	return jsonx.Encode(list)
}
