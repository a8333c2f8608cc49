// Package ledger reads session logs as accounts of what was done and paid for.
package ledger

import (
	"time"

	"rein/llm"
	"rein/session"
)

// Request is one that was sent to a model, and paid for.
type Request struct {
	Seq    int
	Ended  time.Time
	Millis int64
	Model  string
	Sum
}

// Requests returns those among a log's records, in order.
func Requests(records []*session.Record) (requests []Request) {
	// A fallback's price is logged only after its first request.
	prices := map[string]*llm.Price{}
	for _, r := range records {
		if p, ok := Priced.Of(r); ok && prices[p.Model] == nil {
			prices[p.Model] = p.price()
		}
	}
	for _, r := range records {
		if p, ok := Priced.Of(r); ok {
			prices[p.Model] = p.price()
		}
		if spend, ok := session.Spent.Of(r); ok {
			requests = append(requests, Request{r.Seq, r.Time, spend.Millis, spend.Model, sumOf(spend, prices[spend.Model])})
		}
	}
	return requests
}
