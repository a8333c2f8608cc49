package rein

import (
	"cmp"
	"context"
	"errors"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/provider"
	"rein/llm"
)

// models is the part of [parts] that concerns the choice of a model.
type models struct {
	providers *provider.Set
	modelName string // as the user chose it, or ""
	model     llm.Model
}

func (p *parts) openModels(o Options) (err error) {
	if p.providers, err = provider.Load(p.cfg); err != nil {
		return err
	}
	if p.modelName, err = p.providers.Chosen(o.Model); err != nil {
		return err
	}
	if p.model, err = p.providers.Open(context.Background(), p.modelName); err != nil {
		noKey := errors.Is(err, provider.ErrNoProvider) || errors.As(err, new(provider.MissingKey))
		if untrusted := p.cfg.Untrusted(); noKey && len(untrusted) > 0 {
			err = errors.Join(err, errors.New(untrustedNotice(untrusted)))
		}
		if p.modelName != "" || !o.Continue && o.Resume == "" {
			return err
		}
		p.model = provider.Missing{Err: err}
	}
	p.tuning.retry.Fallback, err = fallbackModel(p.cfg, o)
	return err
}

func (p *parts) modelMechanism() agent.Mechanism { return p.providers.Mechanism(p.modelName != "") }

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
