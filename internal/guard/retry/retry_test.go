package retry

import (
	"testing"
	"time"

	"rein/llm"
)

func TestRetriesOutlastALimitPerMinute(t *testing.T) {
	var total time.Duration
	for attempt := 1; attempt <= DefaultRetries; attempt++ {
		total += pause(&llm.Error{Kind: llm.RateLimited, RetryAfter: time.Second}, attempt)
		if wait := pause(&llm.Error{Kind: llm.RateLimited, RetryAfter: time.Minute}, attempt); wait != time.Minute {
			t.Errorf("retry %d waits %v, where the server asks for a minute", attempt, wait)
		}
	}
	if total < time.Minute {
		t.Errorf("all retries are spent after %v", total)
	}
}
