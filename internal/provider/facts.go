package provider

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"rein/llm"
	"rein/llm/openai"
)

// facts is an entry of the models setting, or of a provider's models. Prices
// are in dollars per million tokens.
type facts struct {
	Input, Output, CacheRead, CacheWrite *float64
	LongFrom                             int
	LongFactor                           float64
	Window, MaxOutput                    int
	Efforts                              []string
}

func findFacts(models map[string]facts, id string) (facts, bool) {
	for name, f := range models {
		if strings.EqualFold(name, id) {
			return f, true
		}
	}
	return facts{}, false
}

// description is all that is known of a model before its server is asked.
type description struct {
	llm.Info
	quirks openai.Quirks
	body   map[string]any
	// settled says that the window needs no asking for, and fixed that the user has set it.
	settled, fixed bool
}

// describe puts together the tables and the settings, the weakest first.
func (s *Set) describe(p *Provider, a access, id string) (description, error) {
	d := description{Info: llm.Lookup(id), quirks: p.Quirks, body: p.Body}
	if p.Local { // where a model that is named after Claude is not one
		d.Info = llm.Info{ID: id}
	}
	if p.Wire != "messages" || d.Family != llm.Claude && p.Name != anthropicName {
		d.Family, d.DefersTools = p.Name+"/"+id, false // its reasoning means nothing anywhere else
	}
	f, listed := findFacts(p.Models, id)
	if !listed && d.Price == nil && !p.Local {
		f = d.borrow(p, a, id)
	}
	if err := d.apply(f); err != nil {
		return d, fmt.Errorf("providers.%s.models.%s in the settings %w", p.Name, id, err)
	}
	d.settled = listed && d.Window > 0 || d.Price != nil && d.Window > 0

	var models map[string]facts
	if err := s.cfg.Get("models", &models); err != nil {
		return d, err
	}
	for _, name := range []string{id, p.Name + "/" + id} {
		f, _ := findFacts(models, name)
		if err := d.apply(f); err != nil {
			return d, fmt.Errorf("models.%s in the settings %w", name, err)
		}
		d.fixed = d.fixed || f.Window > 0
	}
	return d, nil
}

// borrow returns what a preset knows of a model that is reached in another
// way, and takes over its quirks. All but the window holds at the vendor's host only.
func (d *description) borrow(p *Provider, a access, id string) facts {
	if home := vendorAt(a.host()); home != nil && a.moved {
		if d.quirks = cmp.Or(d.quirks, home.Quirks); d.body == nil && p.Wire == home.Wire {
			d.body = home.Body
		}
		f, _ := findFacts(home.Models, id)
		return f
	}
	for name, data := range gjson.Parse(presets).ForEach {
		// A vendor's other models and plans have its quirks too.
		if data.Get("quirks").Exists() && (strings.HasPrefix(strings.ToLower(id), name.Str) || a.host() == "api."+name.Str+".com") {
			d.quirks = cmp.Or(d.quirks, preset(name.Str).Quirks)
		}
		if known := data.Get("models." + gjson.Escape(id)); known.Exists() {
			return facts{Window: int(known.Get("window").Int())}
		}
	}
	return facts{}
}

// vendorAt returns the preset whose own host this is, or nil.
func vendorAt(host string) *Provider {
	return firstPreset(func(data gjson.Result) bool {
		return hostOf(data.Get("baseUrl").Str) == host && !data.Get("local").Bool() && host != ""
	})
}

func (d *description) apply(f facts) error {
	if min(f.Window, f.MaxOutput) < 0 {
		return errors.New("has a negative size")
	}
	d.Window, d.MaxOutput = cmp.Or(f.Window, d.Window), cmp.Or(f.MaxOutput, d.MaxOutput)
	if f.Efforts != nil {
		d.Efforts = f.Efforts
	}
	if cmp.Or(f.Input, f.Output, f.CacheRead, f.CacheWrite) == nil {
		return nil
	}
	if d.Price == nil {
		if f.Input == nil || f.Output == nil {
			return errors.New("needs both an input and an output price")
		}
		d.Price = &llm.Price{CacheRead: *f.Input, CacheWrite: *f.Input}
	}
	p := d.Price
	p.Input, p.Output = *cmp.Or(f.Input, &p.Input), *cmp.Or(f.Output, &p.Output)
	p.CacheRead, p.CacheWrite = *cmp.Or(f.CacheRead, &p.CacheRead), *cmp.Or(f.CacheWrite, &p.CacheWrite)
	if f.LongFrom > 0 {
		p.LongFrom, p.LongFactor = f.LongFrom, max(1, f.LongFactor)
	}
	if min(p.Input, p.Output, p.CacheRead, p.CacheWrite) < 0 {
		return errors.New("has a negative price")
	}
	return nil
}
