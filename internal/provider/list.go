package provider

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"rein/llm"
)

// Offer is what one of the user's providers has.
type Offer struct {
	Provider *Provider
	Models   []llm.Info
	// More counts the models that the server has beside those.
	More int
	// Err is why the provider cannot be used.
	Err error
}

// fewModels is the longest list that is shown whole unless all are asked for.
const fewModels = 20

// Offers asks each provider that the user has for its models. Unless all are
// wanted, a long list is cut down to the models that the preset names.
func (s *Set) Offers(ctx context.Context, all bool) ([]Offer, error) {
	var offers []Offer
	for p := range s.candidates {
		if !slices.ContainsFunc(offers, func(o Offer) bool { return o.Provider.Name == p.Name }) {
			offers = append(offers, Offer{Provider: p})
		}
	}
	var asking sync.WaitGroup
	for i := range offers {
		asking.Go(func() { s.fill(ctx, &offers[i], all) })
	}
	asking.Wait()
	offers = slices.DeleteFunc(offers, func(o Offer) bool { // a local server that is not running
		return o.Provider.Local && o.Err != nil && !s.access(o.Provider).loggedIn
	})
	if len(offers) == 0 {
		return nil, ErrNoProvider
	}
	return offers, nil
}

func (s *Set) fill(ctx context.Context, o *Offer, all bool) {
	p, a := o.Provider, s.access(o.Provider)
	served, err := s.list(ctx, p, a)
	switch failure := llm.AsError(err); {
	case err != nil && (failure == nil || failure.Kind != llm.BadRequest || p.Model == ""):
		o.Err = err
		return
	case err != nil: // the server has no list, which not all have
		for _, id := range slices.Sorted(maps.Keys(p.Models)) {
			served = append(served, llm.Info{ID: id})
		}
		if _, listed := findFacts(p.Models, p.Model); !listed {
			served = append(served, llm.Info{ID: p.Model})
		}
	}
	for _, told := range served {
		if _, listed := findFacts(p.Models, told.ID); !all && !listed && len(served) > fewModels {
			o.More++
			continue
		}
		d, err := s.describe(p, a, told.ID)
		if !d.fixed {
			d.Window = cmp.Or(told.Window, d.Window)
		}
		d.Price = cmp.Or(d.Price, told.Price)
		o.Models, o.Err = append(o.Models, d.Info), cmp.Or(o.Err, err)
	}
}

// list asks a server for its models.
func (s *Set) list(ctx context.Context, p *Provider, a access) ([]llm.Info, error) {
	a, err := s.unlock(ctx, p, a)
	if err != nil {
		return nil, err
	}
	server, err := s.connect(p, a, description{})
	if err != nil {
		return nil, err
	}
	late := &llm.Error{Kind: llm.Stalled, Message: a.host() + " did not list its models in time"}
	ctx, cancel := context.WithTimeoutCause(ctx, patience(a), late)
	defer cancel()
	page, err := server.Get(ctx, listPath(p))
	return readList(page), diagnose(p, a, err)
}

// patience is how long a server has to tell about itself.
func patience(a access) time.Duration {
	if a.onThisMachine() {
		return 3 * time.Second
	}
	return 10 * time.Second
}

func listPath(p *Provider) string {
	if p.Wire == "messages" {
		return "models?limit=1000"
	}
	return "models"
}

// windowNames are what servers call the window in a list of models. Those that
// give only the most that the model was trained for are left out.
var windowNames = []string{"max_input_tokens", "max_model_len", "loaded_context_length", "context_length", "context_window", "meta.n_ctx"}

// readList reads a list of models, in the form of either API or of Ollama's own.
func readList(page []byte) (list []llm.Info) {
	entries := gjson.GetBytes(page, "data")
	if !entries.IsArray() {
		entries = gjson.GetBytes(page, "models")
	}
	for _, entry := range entries.Array() {
		info := llm.Info{ID: strings.Clone(strings.TrimPrefix(cmp.Or(entry.Get("id").Str, entry.Get("name").Str), "models/"))}
		for _, name := range windowNames {
			info.Window = cmp.Or(info.Window, int(max(0, entry.Get(name).Int())))
		}
		if info.Price = readPrice(entry.Get("pricing")); info.ID != "" {
			list = append(list, info)
		}
	}
	return list
}

// readPrice reads OpenRouter's prices, which are for one token, and -1 where they vary.
func readPrice(pricing gjson.Result) *llm.Price {
	price := func(name string) float64 { return pricing.Get(name).Float() * 1e6 }
	p := &llm.Price{Input: price("prompt"), Output: price("completion")}
	p.CacheRead, p.CacheWrite = cmp.Or(price("input_cache_read"), p.Input), cmp.Or(price("input_cache_write"), p.Input)
	const absurd = 10_000 // so the unit is another
	sane := min(p.Input, p.Output, p.CacheRead, p.CacheWrite) >= 0 && max(p.Input, p.Output, p.CacheRead, p.CacheWrite) < absurd
	if !sane || !pricing.Get("prompt").Exists() || !pricing.Get("completion").Exists() {
		return nil
	}
	return p
}
