package session

import (
	"time"

	"rein/llm"
)

// Spend is what one request to a model used, whether or not it succeeded.
type Spend struct {
	Model  string    `json:"model"`
	Usage  llm.Usage `json:"usage"`
	USD    *float64  `json:"usd"` // nil where the price is unknown
	Millis int64     `json:"ms"`
}

// Spent is the kind of record that holds a [Spend].
const Spent Kind[Spend] = "spend"

// NewSpend returns what a request to model has cost. fees are the dollars that
// the provider charges beside the tokens.
func NewSpend(model llm.Info, usage llm.Usage, fees float64, took time.Duration) Spend {
	spend := Spend{Model: model.ID, Usage: usage, Millis: took.Milliseconds()}
	if model.Price != nil {
		spend.USD = new(model.Price.Cost(usage) + fees)
	}
	return spend
}

// Spending is what has been spent, by model. The zero value is nothing.
type Spending map[string]Spend

// Observe adds r, if it holds a [Spend].
func (s *Spending) Observe(r *Record) {
	more, ok := Spent.Of(r)
	if !ok {
		return
	}
	if *s == nil {
		*s = Spending{}
	}
	sum := (*s)[more.Model]
	if more.USD != nil && sum.USD != nil {
		*more.USD += *sum.USD
	}
	(*s)[more.Model] = Spend{Model: more.Model, Usage: sum.Usage.Plus(more.Usage), USD: more.USD, Millis: sum.Millis + more.Millis}
}

// Usage adds up the tokens.
func (s Spending) Usage() (sum llm.Usage) {
	for _, spend := range s {
		sum = sum.Plus(spend.Usage)
	}
	return sum
}

// USD adds up the cost. It is nil if any part of that is unknown.
func (s Spending) USD() *float64 {
	sum := 0.0
	for _, spend := range s {
		if spend.USD == nil {
			return nil
		}
		sum += *spend.USD
	}
	return &sum
}
