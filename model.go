package rein

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"rein/agent"
	"rein/internal/config"
	"rein/llm"
	"rein/llm/anthropic"
	"rein/session"
)

// aliases are the short names that Claude Code's settings and flags use.
var aliases = map[string]string{
	"default": llm.DefaultModel, "opus": llm.DefaultModel, "opusplan": llm.DefaultModel,
	"sonnet": "claude-sonnet-5-5", "haiku": "claude-haiku-5-5", "fable": "claude-fable-5-2",
}

var errNoKey = errors.New("no API key is set. Set ANTHROPIC_API_KEY, and ANTHROPIC_BASE_URL too for a gateway or another vendor. To try rein without a key: rein demo")

// models is the part of [parts] that concerns the choice of a model.
type models struct {
	modelName string // as the user chose it, or ""
	model     llm.Model
}

func (p *parts) openModels(o Options) (err error) {
	if p.modelName, err = chosenModel(p.cfg, o); err != nil {
		return err
	}
	p.model, err = openModel(p.cfg, cmp.Or(p.modelName, llm.DefaultModel))
	if untrusted := p.cfg.Untrusted(); errors.Is(err, errNoKey) && len(untrusted) > 0 {
		return errors.Join(err, errors.New(untrustedNotice(untrusted)))
	}
	if err != nil {
		return err
	}
	p.tuning.retry.Fallback, err = fallbackModel(p.cfg, o)
	return err
}

// smallModel returns the model for side work, such as judging, beside main.
func smallModel(cfg *config.Config, main llm.Model) (llm.Model, error) {
	if main.Info().Family != llm.Claude {
		return main, nil
	}
	return openModel(cfg, "haiku")
}

// openModel returns the model with this name, at the server that the environment names.
func openModel(cfg *config.Config, name string) (llm.Model, error) {
	name = strings.TrimSuffix(strings.TrimSpace(name), "[1m]")
	if id, ok := aliases[strings.ToLower(name)]; ok {
		name = cmp.Or(cfg.Getenv("ANTHROPIC_DEFAULT_"+strings.ToUpper(name)+"_MODEL"), id)
	}
	info, err := describeModel(cfg, name)
	if err != nil {
		return nil, err
	}
	c := anthropic.Config{BaseURL: cfg.Getenv("ANTHROPIC_BASE_URL"), URLName: "ANTHROPIC_BASE_URL", KeyName: "ANTHROPIC_API_KEY", Header: http.Header{}}
	// With both set, the token is the gateway's, and the key must not go there.
	if cfg.Getenv("ANTHROPIC_AUTH_TOKEN") != "" && (c.BaseURL != "" || cfg.Getenv(c.KeyName) == "") {
		c.KeyName, c.BearerOnly = "ANTHROPIC_AUTH_TOKEN", true
	}
	if c.Key = cfg.Getenv(c.KeyName); c.Key == "" {
		return nil, errNoKey
	}
	for line := range strings.Lines(cfg.Getenv("ANTHROPIC_CUSTOM_HEADERS")) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			c.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return anthropic.New(info, c)
}

// describeModel returns what rein knows of a model, as the models setting corrects it.
func describeModel(cfg *config.Config, id string) (llm.Info, error) {
	info := llm.Lookup(id)
	var models map[string]struct {
		Input, Output, CacheRead, CacheWrite *float64
		Window, MaxOutput                    int
	}
	if err := cfg.Get("models", &models); err != nil {
		return info, err
	}
	for name, m := range models {
		if !strings.EqualFold(name, id) {
			continue
		}
		info.Window, info.MaxOutput = cmp.Or(m.Window, info.Window), cmp.Or(m.MaxOutput, info.MaxOutput)
		if cmp.Or(m.Input, m.Output, m.CacheRead, m.CacheWrite) == nil {
			continue
		}
		if info.Price == nil {
			if m.Input == nil || m.Output == nil {
				return info, fmt.Errorf("models.%s in the settings needs both an input and an output price", name)
			}
			info.Price = &llm.Price{CacheRead: *m.Input, CacheWrite: *m.Input}
		}
		p := info.Price
		p.Input, p.Output = *cmp.Or(m.Input, &p.Input), *cmp.Or(m.Output, &p.Output)
		p.CacheRead, p.CacheWrite = *cmp.Or(m.CacheRead, &p.CacheRead), *cmp.Or(m.CacheWrite, &p.CacheWrite)
		if min(p.Input, p.Output, p.CacheRead, p.CacheWrite) < 0 {
			return info, fmt.Errorf("models.%s in the settings has a negative price", name)
		}
	}
	return info, nil
}

// chosenModel returns the name of the model that the user asked for, or "".
func chosenModel(cfg *config.Config, o Options) (string, error) {
	var setting string
	err := cfg.Get("model", &setting)
	return cmp.Or(o.Model, cfg.Getenv("ANTHROPIC_MODEL"), cfg.Getenv("MODEL_ID"), setting), err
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

const usedModel session.Kind[string] = "model"

// modelMechanism returns a mechanism that logs which model was chosen, so that a
// session resumes with that one, and its warm cache, unless another is.
func (p *parts) modelMechanism() agent.Mechanism {
	cfg, chosen := p.cfg, p.modelName
	var logged string
	return agent.Mechanism{
		Name: "model",
		Observe: func(r *session.Record) {
			if name, ok := usedModel.Of(r); ok {
				logged = name
			}
		},
		Start: func(_ context.Context, a *agent.Agent) error {
			if chosen == logged {
				return nil
			}
			if chosen != "" {
				return a.Record(usedModel.New(chosen))
			}
			model, err := openModel(cfg, logged)
			if err == nil {
				a.SetModel(model)
			}
			return err
		},
	}
}
