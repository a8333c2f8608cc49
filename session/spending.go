package session

import "rein/llm"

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
