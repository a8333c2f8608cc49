package ledger

import (
	"fmt"
	"math"
	"strconv"

	"rein/llm"
	"rein/session"
)

// Sum is what some requests used and cost.
type Sum struct {
	Requests int `json:"requests"`
	llm.Usage
	Cost Dollars `json:"cost"`
	// Saved is what the same tokens would have cost with no cache, less Cost.
	// It is below zero where more was written to the cache than paid off.
	Saved Dollars `json:"saved"`
}

// Dollars is an amount of which a part may be unknown.
type Dollars struct {
	Known float64 `json:"known"`
	// Unknown counts the requests that are not in Known, for want of a price.
	Unknown int `json:"unknown,omitempty"`
}

func sumOf(spend session.Spend, price *llm.Price) Sum {
	u := spend.Usage
	s := Sum{Requests: 1, Usage: u, Cost: Dollars{Unknown: 1}}
	if spend.USD != nil {
		s.Cost = Dollars{Known: *spend.USD}
	}
	switch {
	case u.CacheRead+u.CacheWrite == 0:
	case price == nil || spend.USD == nil:
		s.Saved.Unknown = 1
	default:
		s.Saved.Known = price.Cost(llm.Usage{Input: u.Prompt(), Output: u.Output}) - price.Cost(u)
	}
	return s
}

// Add adds more to s.
func (s *Sum) Add(more Sum) {
	*s = Sum{s.Requests + more.Requests, s.Plus(more.Usage), s.Cost.plus(more.Cost), s.Saved.plus(more.Saved)}
}

func (d Dollars) plus(e Dollars) Dollars { return Dollars{d.Known + e.Known, d.Unknown + e.Unknown} }

// Cached is the share of the prompts' tokens that was read from the cache.
func (s Sum) Cached() string { return fmt.Sprintf("%d%%", 100*s.CacheRead/max(1, s.Prompt())) }

// String shows the cents, and two more digits of an amount under a dollar.
func (d Dollars) String() string {
	sign, amount := "", math.Abs(d.Known)
	if d.Known < 0 {
		sign = "-"
	}
	known := fmt.Sprintf("%s$%.2f", sign, amount)
	if 0 < d.Known && d.Known < 0.00005 {
		known = "<$0.0001"
	} else if 0 < amount && amount < 1 {
		known = fmt.Sprintf("%s$%.4f", sign, amount)
	}
	switch {
	case d.Unknown == 0:
		return known
	case d.Known == 0:
		return "unknown"
	default:
		return known + " + unknown"
	}
}

// Tokens writes a count in a few characters.
func Tokens(n int) string {
	switch {
	case n < 1000:
		return strconv.Itoa(n)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	case n < 999_950_000:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	default:
		return fmt.Sprintf("%.1fB", float64(n)/1e9)
	}
}
