package session

import (
	"time"

	"rein/llm"
)

// NewSpend returns what a request to model has cost. fees are the dollars that
// the provider charges beside the tokens.
func NewSpend(model llm.Info, usage llm.Usage, fees float64, took time.Duration) Spend {
	spend := Spend{Model: model.ID, Usage: usage, Millis: took.Milliseconds()}
	if model.Price != nil {
		spend.USD = new(model.Price.Cost(usage) + fees)
	}
	return spend
}
