// Package transcript turns an agent's events into what a person reads.
//
// It is a list of blocks that never change, and after them a live part: the
// line that is arriving and the calls that are running. A block is laid out
// when it first comes into view, so a frame costs what is on the screen.
package transcript

import (
	"slices"
	"strings"
	"time"

	"rein/agent"
	"rein/internal/front/tui/markdown"
	"rein/internal/front/tui/text"
	"rein/llm"
)

// Block lays something out. Unless it is expanded, it may leave out what is long.
type Block func(width int, expanded bool) []text.Line

// Transcript is one conversation.
type Transcript struct {
	// Dir is what paths are shown relative to.
	Dir string

	entries  []entry
	width    int
	expanded bool
	printed  int  // how many entries Unprinted has given
	brief    bool // the last entry is a call or news, of one line
	reply    reply
	running  []*call
	live     []text.Line
	view
}

// entry is a block, and its lines as they were last laid out.
type entry struct {
	block    Block
	apart    bool // a blank line goes before it
	inReply  bool
	toggled  bool // it alone has been expanded, or folded
	lines    []text.Line
	width    int
	expanded bool
}

// reply is the model's message that is arriving.
type reply struct {
	first    int // no entry before this one is part of it
	said     strings.Builder
	thinking strings.Builder
	prose    markdown.Stream
	inProse  bool // the last entry came from prose
}

// Add appends a block.
func (t *Transcript) Add(b Block) { t.add(entry{block: b, apart: true}) }

func (t *Transcript) add(e entry) {
	e.apart = e.apart && len(t.entries) > 0
	t.entries, t.brief = append(t.entries, e), false
}

// Delta takes more of the reply.
func (t *Transcript) Delta(d llm.Delta) {
	t.running = nil // any that is left was a mechanism's own, and gets no record
	switch d.Type {
	case llm.ThinkingBlock:
		t.endProse()
		t.reply.thinking.WriteString(d.Text)
	case llm.TextBlock:
		t.endThinking()
		t.reply.said.WriteString(d.Text)
		t.addProse(t.reply.prose.Write(d.Text))
	}
}

func (t *Transcript) addProse(nodes []markdown.Node) {
	for _, node := range nodes {
		t.add(entry{block: func(width int, _ bool) []text.Line { return node(width) }, apart: !t.reply.inProse, inReply: true})
		t.reply.inProse = true
	}
}

func (t *Transcript) endProse() {
	t.addProse(t.reply.prose.Rest())
	t.reply.prose, t.reply.inProse = markdown.Stream{}, false
}

func (t *Transcript) endThinking() {
	if thought := strings.TrimSpace(t.reply.thinking.String()); thought != "" {
		t.add(entry{block: thinking(thought), apart: true, inReply: true})
	}
	t.reply.thinking.Reset()
}

// Void takes back what has arrived of the reply.
func (t *Transcript) Void() {
	for i := t.reply.first; i < len(t.entries); i++ {
		if t.entries[i].inReply {
			t.entries[i] = entry{block: func(int, bool) []text.Line { return nil }} // positions stay valid
		}
	}
	t.reply = reply{first: len(t.entries)}
}

// Reply ends the reply, which is m, whether or not that is what has arrived.
func (t *Transcript) Reply(m *llm.Message) {
	var said strings.Builder
	for _, b := range m.Content {
		if b.Type == llm.TextBlock {
			said.WriteString(b.Text)
		}
	}
	if strings.TrimSpace(said.String()) != strings.TrimSpace(t.reply.said.String()) || said.Len() == 0 {
		t.Void()
		for _, b := range m.Content {
			if b.Type == llm.TextBlock || b.Type == llm.ThinkingBlock {
				t.Delta(llm.Delta{Type: b.Type, Text: b.Text})
			}
		}
	}
	first := t.reply.first
	// Words that come with calls are narration. What is printed already cannot change, so its rest does not.
	if t.Settle(); len(m.Calls()) > 0 && !slices.ContainsFunc(t.entries[first:max(first, t.printed)], func(e entry) bool { return e.inReply }) {
		for i, e := range t.entries[first:] {
			if e.inReply {
				t.entries[first+i] = entry{block: quiet(e.block), apart: e.apart}
			}
		}
	}
}

// Settle keeps what has arrived of the reply, and forgets the running calls.
func (t *Transcript) Settle() {
	t.endThinking()
	t.endProse()
	t.reply, t.running = reply{first: len(t.entries)}, nil
}

// Start shows a call as running.
func (t *Transcript) Start(started agent.CallStarted) {
	t.running = append(t.running, &call{CallStarted: started, subject: Subject(started, t.Dir), began: time.Now()})
}

func (t *Transcript) find(id string) int {
	return slices.IndexFunc(t.running, func(c *call) bool { return c.ID == id })
}

// Output shows what a running call has printed last.
func (t *Transcript) Output(o agent.CallOutput) {
	if i := t.find(o.ID); i >= 0 {
		t.running[i].output = o.Tail
	}
}

// Hold says whether a call waits for the user. Its clock starts again afterwards.
func (t *Transcript) Hold(id string, waiting bool) {
	if i := t.find(id); i >= 0 {
		t.running[i].waiting, t.running[i].began = waiting, time.Now()
	}
}

// Command returns the first command that is running, or "".
func (t *Transcript) Command() string {
	if i := slices.IndexFunc(t.running, func(c *call) bool { return c.Effects.Command != "" && !c.waiting }); i >= 0 {
		return t.running[i].Effects.Command
	}
	return ""
}

// Running reports whether the call with this id has started and not finished.
func (t *Transcript) Running(id string) bool { return t.find(id) >= 0 }

// Finish gives a running call its result, and detail as its record holds it.
func (t *Transcript) Finish(result llm.Block, detail []byte) {
	i := t.find(result.ID)
	if i < 0 {
		return
	}
	c := t.running[i]
	t.running = slices.Delete(t.running, i, i+1)
	c.finish(result, detail)
	t.add(entry{block: c.layOut, apart: !t.brief || !c.brief()})
	t.brief = c.brief()
}

// Refresh lays out the live part. It comes before each frame.
func (t *Transcript) Refresh(width int) {
	if width != t.width {
		t.width, t.selection = width, selection{}
	}
	t.live = nil
	gap := func(wanted bool) {
		if wanted {
			t.live = append(t.live, text.Line{})
		}
	}
	if t.reply.thinking.Len() > 0 {
		gap(true)
		t.live = append(t.live, thinkingNow(t.reply.thinking.String(), width)...)
	}
	for i, node := range t.reply.prose.Rest() {
		gap(i == 0 && !t.reply.inProse)
		t.live = append(t.live, node(width)...)
	}
	shown := t.inView()
	for i, c := range shown {
		gap(i == 0 && (!t.brief || !c.brief()))
		t.live = append(t.live, c.layOut(width, t.expanded)...)
	}
	if hidden := len(t.running) - len(shown); hidden > 0 {
		t.live = append(t.live, More(hidden, width))
	}
}

// Live returns the part that may still change.
func (t *Transcript) Live() []text.Line { return t.live }

// lines returns those of an entry. The live part counts as the last.
func (t *Transcript) lines(i int) []text.Line {
	if i >= len(t.entries) {
		return t.live
	}
	e := &t.entries[i]
	if expanded := t.expanded != e.toggled; e.width != t.width || e.expanded != expanded {
		e.width, e.expanded, e.lines = t.width, expanded, e.block(t.width, expanded)
		if e.apart {
			e.lines = append([]text.Line{{}}, e.lines...)
		}
	}
	return e.lines
}

// Unprinted returns the lines of the blocks that it has not returned before.
func (t *Transcript) Unprinted() (lines []text.Line) {
	for ; t.printed < len(t.entries); t.printed++ {
		lines = append(lines, t.lines(t.printed)...)
	}
	return lines
}

// Expanded reports whether all blocks are shown in full.
func (t *Transcript) Expanded() bool { return t.expanded }

// Expand shows all blocks in full, or folds them again.
func (t *Transcript) Expand(expanded bool) {
	t.expanded, t.selection = expanded, selection{}
	for i := range t.entries {
		t.entries[i].toggled = false
	}
}
