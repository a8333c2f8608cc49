package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// endedError says why a stream has no more messages.
type endedError struct{ error }

// stream is a connection whose messages someone else moves: it takes them from
// outgoing, and hands others to deliver.
type stream struct {
	incoming, outgoing chan jsonrpc.Message
	life               context.Context
	cancel             context.CancelCauseFunc
	hangUp             func() // returns once the other side is gone
}

func newStream(ctx context.Context) *stream {
	s := &stream{incoming: make(chan jsonrpc.Message), outgoing: make(chan jsonrpc.Message)}
	s.life, s.cancel = context.WithCancelCause(ctx)
	s.hangUp = func() { s.end(errors.New("the connection was closed")) }
	return s
}

func (s *stream) end(why error) { s.cancel(&endedError{why}) }

// deliver takes a message or a batch of them, and reports whether text was
// either. Many servers also print other things.
func (s *stream) deliver(text []byte) (understood bool) {
	batch := []json.RawMessage{text}
	if bytes.HasPrefix(text, []byte("[")) {
		if batch = nil; json.Unmarshal(text, &batch) != nil {
			return false
		}
	}
	for _, one := range batch {
		if message, err := jsonrpc.DecodeMessage(keepExact(one)); err == nil {
			understood = true
			s.receive(message)
		}
	}
	return understood
}

func (s *stream) receive(message jsonrpc.Message) {
	select {
	case s.incoming <- message:
	case <-s.life.Done():
	}
}

// Read implements [sdk.Connection].
func (s *stream) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-s.incoming:
		return message, nil
	case <-s.life.Done():
		return nil, context.Cause(s.life)
	}
}

// Write implements [sdk.Connection]. A server that does not read holds up nobody past ctx.
func (s *stream) Write(ctx context.Context, message jsonrpc.Message) error {
	select {
	case s.outgoing <- message:
		return nil
	case <-s.life.Done():
		return context.Cause(s.life)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close implements [sdk.Connection].
func (s *stream) Close() error { s.hangUp(); return nil }

// SessionID implements [sdk.Connection].
func (*stream) SessionID() string { return "" }

// drain hands the outgoing messages to send, in order, until ctx ends.
func (s *stream) drain(ctx context.Context, send func(jsonrpc.Message, []byte)) {
	for {
		select {
		case message := <-s.outgoing:
			if text, err := jsonrpc.EncodeMessage(message); err != nil {
				s.end(err)
			} else {
				send(message, text)
			}
		case <-ctx.Done():
			return
		}
	}
}

// Send carries one JSON-RPC message to a server. For a request it may wait and
// return the response; otherwise it returns nothing. Calls may overlap.
type Send = func(ctx context.Context, message json.RawMessage) (json.RawMessage, error)

// carrier is the transport of a server whose messages the caller carries.
type carrier struct {
	send   Send
	stream atomic.Pointer[stream]
}

// Attach adds a server that send reaches. Whatever else the server says goes to deliver.
func (set *Servers) Attach(name string, send Send) (deliver func(json.RawMessage), err error) {
	c := &carrier{send: send}
	deliver = func(message json.RawMessage) {
		if s := c.stream.Load(); s != nil {
			s.deliver(message)
		}
	}
	return deliver, set.add(&server{set: set, name: name, key: serverKey(name), source: "the host program", carrier: c})
}

// Connect implements [sdk.Transport].
func (c *carrier) Connect(ctx context.Context) (sdk.Connection, error) {
	s := newStream(ctx)
	c.stream.Store(s)
	go s.drain(s.life, func(message jsonrpc.Message, text []byte) {
		request, ok := message.(*jsonrpc.Request)
		if !ok || !request.IsCall() {
			_, _ = c.send(s.life, text) // nothing waits for it
			return
		}
		go func() {
			if response, err := c.send(s.life, text); err != nil {
				s.receive(&jsonrpc.Response{ID: request.ID, Error: err})
			} else {
				s.deliver(response)
			}
		}()
	})
	return s, nil
}
