package rein

import (
	"cmp"
	"context"
	"errors"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/provider"
	"rein/llm"
	"rein/session"
)

// models is the part of [parts] that concerns the choice of a model.
type models struct {
	providers *provider.Set
	modelName string // as the user chose it, or ""
	named     bool   // for this run, and not only in the settings, which a resumed session outranks
	model     llm.Model
}

func (p *parts) openModels(o Options) (err error) {
	if p.providers, err = provider.Load(p.cfg); err != nil {
		return err
	}
	if p.modelName, err = p.providers.Chosen(o.Model); err != nil {
		return err
	}
	p.named = cmp.Or(o.Model, p.cfg.Getenv("ANTHROPIC_MODEL"), p.cfg.Getenv("MODEL_ID")) != ""
	if p.model, err = p.providers.Open(context.Background(), p.modelName); err != nil {
		noKey := errors.Is(err, provider.ErrNoProvider) || errors.As(err, new(provider.MissingKey))
		if untrusted := p.cfg.Untrusted(); noKey && len(untrusted) > 0 {
			err = errors.Join(err, errors.New(untrustedNotice(untrusted)))
		}
		if p.named || !o.Continue && o.Resume == "" {
			return err
		}
		p.model = provider.Missing{Err: err}
	}
	p.tuning.retry.Fallback, err = fallbackModel(p.cfg, o)
	return err
}

func (p *parts) modelMechanism() agent.Mechanism { return p.providers.Mechanism(p.named) }

const chosenEffort session.Kind[string] = "effort"

// keepEffort returns a mechanism that resumes a session at the effort that was
// named for it, since a change costs the prompt cache.
func keepEffort(named bool) agent.Mechanism {
	var logged string
	return agent.Mechanism{
		Name: "effort",
		Observe: func(r *session.Record) {
			if effort, ok := chosenEffort.Of(r); ok {
				logged = effort
			}
		},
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
func openModel(cfg *config.Config, name string) (llm.Model, error) {
	providers, err := provider.Load(cfg)
	if err != nil {
		return nil, err
	}
	model, err := providers.Open(context.Background(), name)
	if err != nil {
		return nil, err
	}
	return model, nil
}

// smallModel returns the model for side work, such as judging, beside main.
func smallModel(cfg *config.Config, main llm.Model) (llm.Model, error) {
	providers, err := provider.Load(cfg)
	if err != nil {
		return nil, err
	}
	return providers.Small(context.Background(), main)
}

// fallbackModel returns the model to fall back on, or nil.
func fallbackModel(cfg *config.Config, o Options) (fallback llm.Model, err error) {
	var setting any // Claude Code also takes a list
	if err = cfg.Get("fallbackModel", &setting); err != nil {
		return nil, err
	}
	if list, _ := setting.([]any); len(list) > 0 {
		setting = list[0]
	}
	if name, _ := setting.(string); cmp.Or(o.FallbackModel, name) != "" {
		fallback, err = openModel(cfg, cmp.Or(o.FallbackModel, name))
	}
	return fallback, err
}
