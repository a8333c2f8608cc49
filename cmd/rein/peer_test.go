package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"rein/internal/jsonx"
)

// linePeer is a program that talks with rein in lines of JSON.
type linePeer struct {
	*process
	in    io.WriteCloser
	out   io.ReadCloser
	lines *bufio.Reader
	heard []gjson.Result
	check func(gjson.Result) // is given each line
}

func (t *trial) talk(args ...string) *linePeer {
	t.Helper()
	p := &linePeer{process: t.command(args...), check: func(gjson.Result) {}}
	var err error
	p.Stdout = nil
	p.in, err = p.StdinPipe()
	t.must(err)
	p.out, err = p.StdoutPipe()
	t.must(err)
	p.lines = bufio.NewReader(p.out)
	t.must(p.Start())
	return p
}

// send writes a string as it is, and anything else as JSON.
func (p *linePeer) send(message any) {
	p.t.Helper()
	line, ok := message.(string)
	if !ok {
		line = string(jsonx.Encode(message))
	}
	_, err := io.WriteString(p.in, line+"\n")
	p.t.must(err)
}

func (p *linePeer) next() (m gjson.Result, ok bool) {
	line, err := p.lines.ReadString('\n')
	if err != nil {
		return m, false
	}
	m = gjson.Parse(line)
	p.heard = append(p.heard, m)
	p.check(m)
	return m, true
}

// until reads on to the line that has this value at this path.
func (p *linePeer) until(path, value string) gjson.Result {
	p.t.Helper()
	for m, ok := p.next(); ok; m, ok = p.next() {
		if m.Get(path).String() == value {
			return m
		}
	}
	p.t.Fatalf("no line with %s %q\n%s\n%.5000s", path, value, p.wait().stderr, fmt.Sprint(p.heard))
	return gjson.Result{}
}

// all joins what the lines so far have at a path.
func (p *linePeer) all(path string) string {
	var values []string
	for _, m := range p.heard {
		if value := m.Get(path); value.Exists() {
			values = append(values, value.String())
		}
	}
	return strings.Join(values, "|")
}

// hangUp closes rein's input, and reads what it has left to say.
func (p *linePeer) hangUp() ending {
	p.t.Helper()
	p.in.Close()
	for more := true; more; {
		_, more = p.next()
	}
	return p.wait()
}
