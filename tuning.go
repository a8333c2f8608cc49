package rein

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"rein/internal/config"
	"rein/internal/crew/subagent"
	"rein/internal/crew/team"
	"rein/internal/guard/limit"
	"rein/internal/guard/retry"
	"rein/internal/window/compact"
	"rein/llm"
)

// tuning is the options that the settings files also have.
type tuning struct {
	steps     int
	usd       float64
	effort    string
	compactAt int
	subagents int // at once
	retry     retry.Options
}

func readTuning(cfg *config.Config, o Options) (tuning, error) {
	t := tuning{
		steps: limit.DefaultSteps, usd: limit.DefaultUSD * float64(1+o.Team), compactAt: compact.DefaultAt,
		subagents: subagent.DefaultAtOnce, retry: retry.Options{Retries: retry.DefaultRetries},
	}
	idle := retry.DefaultIdleTimeout.Seconds()
	if err := errors.Join(
		cfg.Get("maxTurns", &t.steps), cfg.Get("maxBudgetUsd", &t.usd), cfg.Get("effortLevel", &t.effort),
		cfg.Get("maxRetries", &t.retry.Retries), cfg.Get("idleTimeoutSeconds", &idle), cfg.Get("compactAtTokens", &t.compactAt),
		cfg.Get("maxSubagents", &t.subagents),
	); err != nil {
		return t, err
	}
	override(&t.steps, o.MaxTurns)
	override(&t.usd, o.MaxBudgetUSD)
	override(&t.effort, o.Effort)
	t.effort, t.retry.IdleTimeout = strings.ToLower(strings.TrimSpace(t.effort)), time.Duration(idle*float64(time.Second))
	switch {
	case o.Team < 0 || o.Team > team.MaxSize:
		return t, fmt.Errorf("a team of %d is not possible: it must have from 1 to %d teammates", o.Team, team.MaxSize)
	case t.subagents < 1 || t.subagents > 1000:
		return t, fmt.Errorf("maxSubagents in the settings is %d: it must be from 1 to 1000", t.subagents)
	case t.steps < 1:
		return t, fmt.Errorf("--max-turns (maxTurns in the settings) is %d: it must be 1 or more", t.steps)
	case t.usd <= 0 || math.IsNaN(t.usd):
		return t, fmt.Errorf("--max-budget-usd (maxBudgetUsd in the settings) is %g: it must be more than 0", t.usd)
	case t.effort != "" && !slices.Contains(llm.Efforts, t.effort):
		return t, fmt.Errorf("--effort (effortLevel in the settings) is %q: it must be one of %s", t.effort, strings.Join(llm.Efforts, ", "))
	case t.retry.Retries < 0:
		return t, fmt.Errorf("maxRetries in the settings is %d: it must be 0 or more", t.retry.Retries)
	case t.compactAt < 4000:
		return t, fmt.Errorf("compactAtTokens in the settings is %d: it must be 4000 or more", t.compactAt)
	case idle <= 0 || idle > 86_400:
		return t, fmt.Errorf("idleTimeoutSeconds in the settings is %g: it must be more than 0, and at most a day", idle)
	}
	return t, nil
}

func override[T comparable](setting *T, option T) {
	var zero T
	if option != zero {
		*setting = option
	}
}
