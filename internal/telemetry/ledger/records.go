package ledger

import (
	"encoding/json"
	"time"

	"rein/llm"
	"rein/session"
)

// Price is what a model costs from then on, in dollars for a million tokens.
type Price struct {
	Model      string  `json:"model"`
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
	LongFrom   int     `json:"long_from,omitempty"`
	LongFactor float64 `json:"long_factor,omitempty"`
}

// Priced is the kind of record that holds a [Price].
const Priced session.Kind[Price] = "price"

// PriceOf returns the price of a model that has one.
func PriceOf(model llm.Info) Price {
	p := model.Price
	return Price{model.ID, p.Input, p.Output, p.CacheRead, p.CacheWrite, p.LongFrom, p.LongFactor}
}

func (p Price) price() *llm.Price {
	return &llm.Price{Input: p.Input, Output: p.Output, CacheRead: p.CacheRead, CacheWrite: p.CacheWrite, LongFrom: p.LongFrom, LongFactor: p.LongFactor}
}

// Call says when a call ran. The time of its result does not: results wait for
// those before them.
type Call struct {
	ID   string `json:"id"`
	Tool string `json:"tool"`
	Span
	// Input is there for a call that rein made itself, which is in no reply.
	Input json.RawMessage `json:"input,omitempty"`
	// Failed is, likewise, for a call that has no result in the log.
	Failed    bool       `json:"failed,omitempty"`
	Questions []Question `json:"questions,omitempty"`
}

// Called is the kind of record that holds a [Call].
const Called session.Kind[Call] = "call"

// Question is one that was put to the user during a call, such as for approval.
type Question struct {
	Title string `json:"title"`
	Span
	// Answer is what the user chose or wrote. It is empty if none came.
	Answer string `json:"answer,omitempty"`
}

// Span is a stretch of time.
type Span struct {
	Began  time.Time `json:"began"`
	Millis int64     `json:"ms"`
}

// Since returns the span from began until now, as finely as the log keeps time.
func Since(began time.Time) Span {
	return Span{began.UTC().Truncate(time.Millisecond), time.Since(began).Milliseconds()}
}
