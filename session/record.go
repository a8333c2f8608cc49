// Package session keeps a conversation in an append-only log: one JSON record
// to a line. docs/sessions.md describes the format.
package session

import (
	"encoding/json"
	"time"

	"rein/internal/jsonx"
	"rein/llm"
)

// Version is the format that this package writes, and the newest that it reads.
const Version = 1

// Header is the first line of a log.
type Header struct {
	Type       string    `json:"type"` // always "session"
	Version    int       `json:"version"`
	ID         string    `json:"id"`
	Time       time.Time `json:"time"`
	Dir        string    `json:"cwd"`
	ForkedFrom string    `json:"forked_from,omitempty"`
}

// Record is any later line. The log sets Seq and Time.
type Record struct {
	Seq  int       `json:"seq"`
	Time time.Time `json:"time"`
	Type string    `json:"type"`
	// From says who wrote a message: [FromUser], [FromModel], [FromTool], or
	// the name of the mechanism that added a note.
	From    string       `json:"from,omitempty"`
	Message *llm.Message `json:"message,omitempty"`
	Epoch   *Epoch       `json:"epoch,omitempty"`
	// Data is the value of a [Kind]. On a message, it is detail for people and
	// mechanisms that the model does not see.
	Data json.RawMessage `json:"data,omitempty"`
}

// The types of record that make up the [Window].
const (
	MessageType = "message"
	EpochType   = "epoch"
)

// The usual authors of messages.
const (
	FromUser  = "user"
	FromModel = "model"
	FromTool  = "tool"
)

// NewMessage returns the record of a message.
func NewMessage(from string, m *llm.Message) *Record {
	return &Record{Type: MessageType, From: from, Message: m}
}

// Kind is a type of record whose data is a T. A mechanism declares one for
// each piece of state that it keeps in the log.
type Kind[T any] string

// New returns a record that holds v.
func (k Kind[T]) New(v T) *Record { return &Record{Type: string(k), Data: jsonx.Encode(v)} }

// Of returns the value in r, if r is of this kind.
func (k Kind[T]) Of(r *Record) (none T, ok bool) {
	if r.Type != string(k) {
		return none, false
	}
	v := new(T) // only now: every mechanism asks this of every record
	err := jsonx.Decode(r.Data, v)
	return *v, err == nil
}

// Into returns an observer of records that keeps the newest value of this kind in v.
func (k Kind[T]) Into(v *T) func(*Record) {
	return func(r *Record) {
		if newer, ok := k.Of(r); ok {
			*v = newer
		}
	}
}
