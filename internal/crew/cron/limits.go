package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"rein/internal/config"
)

const day = 24 * time.Hour

// limits are the settings under "cron".
type limits struct {
	runUSD, dailyUSD, minutes float64
}

func readLimits(cfg *config.Config) (limits, error) {
	l := limits{runUSD: 2, dailyUSD: 10, minutes: 60}
	anyRunUSD := l.runUSD
	err := errors.Join(cfg.Get("maxBudgetUsd", &anyRunUSD), cfg.Get("cron.dailyBudgetUsd", &l.dailyUSD), cfg.Get("cron.timeoutMinutes", &l.minutes))
	l.runUSD = min(l.runUSD, anyRunUSD, l.dailyUSD) // the default is never above what the user has set
	switch err = errors.Join(err, cfg.Get("cron.maxBudgetUsd", &l.runUSD)); {
	case err != nil:
		return l, err
	case l.runUSD <= 0 || l.dailyUSD <= 0:
		return l, errors.New("cron.maxBudgetUsd and cron.dailyBudgetUsd in the settings must be more than 0")
	case l.minutes <= 0 || l.minutes > day.Minutes():
		return l, fmt.Errorf("cron.timeoutMinutes in the settings is %g: it must be more than 0, and at most a day", l.minutes)
	}
	return l, nil
}

// budget is what one run of the job may spend.
func (l limits) budget(j Job) (float64, error) {
	usd := cmp.Or(j.Terms.USD, l.runUSD)
	if usd > l.dailyUSD {
		return 0, fmt.Errorf("a run's budget of $%g is more than the day's $%g: lower it, or raise cron.dailyBudgetUsd in the settings", usd, l.dailyUSD)
	}
	return usd, nil
}

// spentBelow returns the time from which the runs of the 24 hours before have
// spent no more than usd. It is zero if that is so now.
func (s store) spentBelow(ctx context.Context, usd float64) (time.Time, error) {
	runs, err := query[Run](ctx, s.db, `SELECT run FROM cron_runs WHERE started > ? ORDER BY started DESC`, time.Now().Add(-day).UnixNano())
	for _, run := range runs {
		if usd -= run.USD; usd < 0 {
			return run.Started.Add(day), err
		}
	}
	return time.Time{}, err
}
