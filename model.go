package rein

import (
	"cmp"
	"context"
	"errors"

	"rein/agent"
	"rein/internal/provider"
	"rein/llm"
	"rein/session"
)

func (p *parts) openModels(o Options) (err error) {
	if p.providers, err = provider.Load(p.cfg); err != nil {
		return err
	}
	if p.modelName, err = p.providers.Chosen(o.Model); err != nil {
		return err
	}
	p.modelNamed = cmp.Or(o.Model, p.cfg.Getenv("ANTHROPIC_MODEL"), p.cfg.Getenv("MODEL_ID")) != ""
	if p.model, err = p.providers.Open(context.Background(), p.modelName); err != nil {
		noKey := errors.Is(err, provider.ErrNoProvider) || errors.As(err, new(provider.MissingKey))
		if untrusted := p.cfg.Untrusted(); noKey && len(untrusted) > 0 {
			err = errors.Join(err, errors.New(untrustedNotice(untrusted)))
		}
		if p.modelNamed || !o.Continue && o.Resume == "" {
			return err
		}
		p.model = provider.Missing{Err: err}
	}
	p.tuning.retry.Fallback, err = p.fallbackModel(o)
	return err
}

const chosenEffort session.Kind[string] = "effort"

// keepEffort returns a mechanism that resumes a session at the effort that was
// named for it, since a change costs the prompt cache.
func keepEffort(named bool) agent.Mechanism {
	var logged string
	return agent.Mechanism{
		Name:    "effort",
		Observe: chosenEffort.Into(&logged),
		Start: func(_ context.Context, a *agent.Agent) error {
			if named && a.Effort() != logged {
				return a.Record(chosenEffort.New(a.Effort()))
			}
			a.SetEffort(cmp.Or(logged, a.Effort()))
			return nil
		},
	}
}

// openModel returns the model with this name, as --model takes it.
func (p *parts) openModel(name string) (llm.Model, error) {
	model, err := p.providers.Open(context.Background(), name)
	if err != nil {
		return nil, err
	}
	return model, nil
}

// smallModel returns the model for side work, such as judging, beside main.
func (p *parts) smallModel(main llm.Model) (llm.Model, error) {
	return p.providers.Small(context.Background(), main)
}

// fallbackModel returns the model to fall back on, or nil.
func (p *parts) fallbackModel(o Options) (fallback llm.Model, err error) {
	var setting any // Claude Code also takes a list
	if err = p.cfg.Get("fallbackModel", &setting); err != nil {
		return nil, err
	}
	if list, _ := setting.([]any); len(list) > 0 {
		setting = list[0]
	}
	if name, _ := setting.(string); cmp.Or(o.FallbackModel, name) != "" {
		fallback, err = p.openModel(cmp.Or(o.FallbackModel, name))
	}
	return fallback, err
}
