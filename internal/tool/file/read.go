package file

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rein/agent"
	"rein/llm"
	"rein/session"
)

type readInput struct {
	Path       string `json:"file_path"`
	Offset     int    `json:"offset,omitempty" jsonschema:"first line, from 1"`
	Limit      int    `json:"limit,omitempty" jsonschema:"number of lines"`
	Pages      string `json:"pages,omitempty" listed:"false"`
	Encoding   string `json:"encoding,omitempty" listed:"false"`
	AllowLarge bool   `json:"allow_large,omitempty" listed:"false"`
}

// What one Read shows at most.
const (
	defaultLines = 2000
	defaultBytes = 64 << 10
	maxLineBytes = 4 << 10
	largeBytes   = 512 << 10 // with allow_large, for the whole and for a line
)

const (
	unchanged  = "[Unchanged since you read it above.]"
	notUnicode = `[This file is not Unicode. Read it with encoding set ("gbk", "big5", "shift_jis", "windows-1252"…); Edit and Write then keep that.]`
)

func (in readInput) budget(room int) budget {
	b := budget{cmp.Or(in.Limit, defaultLines), defaultBytes, maxLineBytes, false}
	if in.AllowLarge {
		b = budget{cmp.Or(in.Limit, largeBytes), largeBytes, largeBytes, true}
	}
	if room > 0 { // the last line may start just short of the limit
		b.bytes, b.lineBytes = min(b.bytes, room*3/4), min(b.lineBytes, room/4)
	}
	return b
}

// view is what a Read has to show.
type view struct {
	content  []llm.Block
	part     part // zero if it shows nothing of the file
	encoding string
}

func (f *files) readEffects(in readInput) agent.Effects {
	return agent.Effects{Reads: f.paths(in.Path), ReadOnly: true}
}

func (f *files) read(ctx context.Context, call *agent.Call, in readInput) (agent.Result, error) {
	if in.Offset < 0 || in.Limit < 0 {
		return agent.Errorf("Not read: offset and limit must not be negative."), nil
	}
	o, err := open(judged(call.Effects.Reads), os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(in.Path) {
		return agent.Errorf("%v (the working directory is %s)", err, f.ws.Dir()), nil
	} else if err != nil {
		return agent.Result{}, err
	}
	defer o.Close()
	known := f.seen.of(o.path)
	v, err := f.view(ctx, o, in, known, call)
	if err != nil {
		return agent.Result{}, err
	}
	same := !o.large && known.digest == o.digest && known.encoding == v.encoding
	if same && slices.ContainsFunc(known.inWindow, func(p part) bool { return p.covers(v.part) }) {
		return agent.Text(unchanged), nil
	}
	record := sighted.New(sight{Path: o.path, Digest: o.digest, Encoding: v.encoding, Shown: v.part})
	return agent.Result{Content: v.content, Records: []*session.Record{record}}, nil
}

// view shows the file as what it is. Naming an encoding says that it is text.
func (f *files) view(ctx context.Context, o *opened, in readInput, known knowledge, call *agent.Call) (v view, err error) {
	c, err := charsetOf(o, in.Encoding, known)
	if err != nil {
		return view{}, err
	}
	b := in.budget(call.Room)
	switch {
	case in.Encoding != "":
	case bytes.HasPrefix(o.content, []byte("%PDF-")):
		return viewPDF(ctx, o, in, b, call.Agent.Model().Info().Family == llm.Claude && f.seen.takesMedia())
	case c.isBinary(o.content):
		return viewBinary(o)
	case isNotebook(o.path) && !o.large && bytes.Count(o.content, []byte("{")) <= maxNotebookObjects:
		if n, ok := parseNotebook(c.text(o)); ok {
			v, err = n.view(ctx, in.Offset, b)
			v.encoding = c.name
			return v, err
		}
	}
	whole := o.content
	if o.large || strings.HasPrefix(c.name, "utf-16") {
		whole = nil
	}
	v, err = viewLines(ctx, c.text(o), in.Offset, b, whole)
	if v.encoding = c.name; c.name != "" && c.name != "utf-8" {
		v.content = append(v.content, llm.Text("[Read as "+c.name+".]"))
	}
	return v, err
}

// viewBinary shows an image, and refuses anything else.
func viewBinary(o *opened) (view, error) {
	blocks, err := fitImage(o.content)
	switch {
	case errors.Is(err, image.ErrFormat):
		return view{}, fmt.Errorf(`%s is a binary file of %d bytes; look into it with a command, or set encoding (such as "utf-16le") if it is text`, o.path, o.info.Size())
	case o.large:
		return view{}, fmt.Errorf("%s is an image of over %d MiB; shrink it with a command", o.path, maxSize>>20)
	case err != nil:
		return view{}, fmt.Errorf("%s is an image that cannot be shown: %w", o.path, err)
	}
	return mediaView(blocks...), nil
}

func mediaView(blocks ...llm.Block) view {
	return view{content: blocks, part: part{Unit: unitMedia, First: 1, Last: 1, End: true}}
}

// viewLines shows text from a line on. If lines are left, it says how many
// there are in whole, unless that is nil.
func viewLines(ctx context.Context, text io.Reader, offset int, b budget, whole []byte) (view, error) {
	e, err := excerptOf(ctx, text, max(offset, 1), b)
	switch {
	case err != nil:
		return view{}, err
	case e.last == 0:
		return view{content: []llm.Block{llm.Text("[The file is empty.]")}}, nil
	case e.last < e.first:
		return view{}, fmt.Errorf("offset is %d, but the file ends at line %d", offset, e.last)
	}
	v := view{part: part{Unit: unitLine, First: e.first, Last: e.last, End: !e.more, Garbled: e.invalid}}
	if e.cut {
		v.part.CutAt = b.lineBytes
	}
	if e.more {
		e.text = fmt.Appendf(e.text, "[Lines %d-%d", e.first, e.last)
		if whole != nil {
			e.text = fmt.Appendf(e.text, " of %d", 1+bytes.Count(whole[:len(whole)-1], []byte("\n")))
		}
		e.text = fmt.Appendf(e.text, ". For more, set offset to %d.]\n", e.last+1)
	}
	if e.cut && b.large {
		e.text = append(e.text, "[To see more of a cut line, use a command.]\n"...)
	} else if e.cut {
		e.text = append(e.text, "[To see more of a cut line, set allow_large to true, with its offset and a limit of 1.]\n"...)
	}
	if e.invalid {
		e.text = append(e.text, notUnicode...)
	}
	v.content = []llm.Block{llm.Text(strings.TrimSuffix(string(e.text), "\n"))}
	return v, nil
}
