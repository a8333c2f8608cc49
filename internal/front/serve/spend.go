package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/textfile"
)

// outOfBudget ends a run, and refuses a message, once the day's budget is spent.
const outOfBudget agent.Reason = "daily_budget"

// spend is what all sessions have spent on the present day, in UTC. Each day has
// a file, with an amount to a line.
type spend struct {
	folder string
	limit  float64
	now    func() time.Time

	mu    sync.Mutex
	day   string
	usd   float64
	unput float64 // the part of usd that is not in the file, because of fault
	fault error
	spent func() // see while
}

func openSpend(folder string, limit float64, now func() time.Time) (*spend, error) {
	s := &spend{folder: folder, limit: limit, now: now, spent: func() {}}
	s.turnDay()
	path := filepath.Join(folder, s.day)
	text, err := textfile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for amount := range strings.FieldsSeq(text) {
		usd, err := strconv.ParseFloat(amount, 64)
		if err != nil || !(usd >= 0) {
			return nil, fmt.Errorf("%s has %.40q in place of an amount, so the day's spend is unknown: delete that line", path, amount)
		}
		s.usd += usd
	}
	return s, os.MkdirAll(folder, 0o700)
}

func (s *spend) turnDay() {
	if today := s.now().UTC().Format(time.DateOnly); today > s.day { // a clock that is set back renews nothing
		s.day, s.usd, s.unput = today, 0, 0
	}
}

func (s *spend) add(usd float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turnDay()
	s.usd, s.unput = s.usd+usd, s.unput+usd
	if s.flush(); s.usd >= s.limit {
		s.spent()
	}
}

func (s *spend) flush() {
	if s.fault = nil; s.unput == 0 {
		return
	}
	file, err := os.OpenFile(filepath.Join(s.folder, s.day), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = fmt.Fprintf(file, "\n%.9f", s.unput) // the line break first, to end what a full disk has cut short
		err = cmp.Or(err, file.Close())
	}
	if s.fault = err; err == nil {
		s.unput = 0
	}
}

func (s *spend) today() float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turnDay()
	return s.usd
}

// check says why nothing more may be spent, or is nil.
func (s *spend) check() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turnDay()
	switch s.flush(); {
	case s.usd >= s.limit:
		return refuse(http.StatusTooManyRequests, string(outOfBudget),
			"The server has spent $%.2f of its $%g for the day. That starts afresh at 00:00 UTC, and --daily-budget-usd changes it.", s.usd, s.limit)
	case s.fault != nil:
		return fmt.Errorf("the day's spend cannot be recorded, so nothing more is spent: %w. Free some space", s.fault)
	}
	return nil
}

// while returns a context that ends when the day's budget does. There is one at a time.
func (s *spend) while(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	s.mu.Lock()
	s.spent = cancel
	s.mu.Unlock()
	if s.check() != nil {
		cancel()
	}
	return ctx, cancel
}
