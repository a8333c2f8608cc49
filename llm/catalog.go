package llm

import (
	"slices"
	"strings"
)

// DefaultModel is the model that Anthropic recommends for most work.
const DefaultModel = "claude-opus-5-5"

// PricesAsOf is the day on which the built-in prices were checked.
const PricesAsOf = "2027-01-02"

// Info is what is known about a model.
type Info struct {
	ID string
	// Family names the models that accept one another's thinking blocks. A
	// conversation that moves to another family starts a new epoch.
	Family    string
	Window    int // in tokens; zero if unknown
	MaxOutput int // in tokens; zero if unknown
	Thinking  Thinking
	// Efforts are the levels among [Efforts] that the model takes, or nil if unknown.
	Efforts []string
	// DefersTools says that the provider can hide a tool until it is searched for.
	DefersTools bool
	// Searches says that the provider can search the web: see [Request].
	Searches bool
	Price    *Price // nil if unknown
}

// Effort returns the level that the model takes for the one wanted: that, or
// the next higher, or its highest.
func (i Info) Effort(wanted string) string {
	if len(i.Efforts) == 0 || wanted == "" {
		return wanted
	}
	for _, level := range Efforts[max(0, slices.Index(Efforts, wanted)):] {
		if slices.Contains(i.Efforts, level) {
			return level
		}
	}
	return i.Efforts[len(i.Efforts)-1]
}

// Claude is the [Info.Family] of Anthropic's models, whoever serves them.
const Claude = "claude"

// Thinking says how a model is asked to think.
type Thinking int

// The ways of asking.
const (
	NoThinking       Thinking = iota // nothing is sent; the server decides
	BudgetThinking                   // with a number of tokens
	AdaptiveThinking                 // with an effort
)

// Price is in US dollars per million tokens.
type Price struct {
	Input, Output, CacheRead, CacheWrite float64
	// A request whose prompt has more than LongFrom tokens costs LongFactor
	// times as much. Zero means that there is no such tier.
	LongFrom   int
	LongFactor float64
}

// Cost returns the price of u in dollars.
func (p *Price) Cost(u Usage) float64 {
	cost := (p.Input*float64(u.Input) + p.Output*float64(u.Output) +
		p.CacheRead*float64(u.CacheRead) + p.CacheWrite*float64(u.CacheWrite)) / 1e6
	if p.LongFrom > 0 && u.Prompt() > p.LongFrom {
		cost *= p.LongFactor
	}
	return cost
}

// claudeModels holds, per million tokens, the prices of input, output and
// cache reads. Writing to the five-minute cache costs 1.25 times the input.
var claudeModels = []struct {
	id                       string
	input, output, cacheRead float64
	longFrom                 int
	longFactor               float64
	thinking                 Thinking
}{
	{"claude-fable-5-2", 8, 40, 0.20, 0, 0, AdaptiveThinking},
	{"claude-fable-5-1", 10, 50, 0.25, 0, 0, AdaptiveThinking},
	{"claude-fable-5", 10, 50, 1, 0, 0, AdaptiveThinking},
	{"claude-opus-5-5", 4, 20, 0.20, 0, 0, AdaptiveThinking},
	{"claude-opus-5", 5, 25, 0.50, 0, 0, AdaptiveThinking},
	{"claude-opus-4-8", 5, 25, 0.50, 0, 0, AdaptiveThinking},
	{"claude-opus-4-7", 5, 25, 0.50, 0, 0, AdaptiveThinking},
	{"claude-opus-4-6", 5, 25, 0.50, 0, 0, AdaptiveThinking},
	{"claude-opus-4-5", 5, 25, 0.50, 0, 0, BudgetThinking},
	{"claude-sonnet-5-5", 2, 10, 0.10, 0, 0, AdaptiveThinking},
	{"claude-sonnet-5", 2, 10, 0.20, 0, 0, AdaptiveThinking},
	{"claude-sonnet-4-6", 3, 15, 0.30, 0, 0, AdaptiveThinking},
	{"claude-sonnet-4-5", 3, 15, 0.30, 0, 0, BudgetThinking},
	{"claude-haiku-5-5", 0.10, 0.50, 0.01, 100_000, 5, AdaptiveThinking},
	{"claude-haiku-4-5", 1, 5, 0.10, 0, 0, BudgetThinking},
}

// Lookup returns what is known about the model with this id. It sees through
// the spellings of gateways, such as anthropic/claude-opus-4.8. A Claude model
// that is not in the table is taken for a newer one, of unknown price.
func Lookup(id string) Info {
	_, name, isClaude := strings.Cut(strings.ToLower(id), "claude-")
	if !isClaude {
		return Info{ID: id, Family: id}
	}
	name = "claude-" + strings.ReplaceAll(name, ".", "-")
	info := Info{ID: id, Family: Claude, Window: 1_000_000, MaxOutput: 128_000, Thinking: AdaptiveThinking, DefersTools: true}
	for _, m := range claudeModels {
		if rest, ok := strings.CutPrefix(name, m.id); !ok || !isSnapshot(rest) {
			continue
		}
		info.Thinking = m.thinking
		info.Price = &Price{m.input, m.output, m.cacheRead, 1.25 * m.input, m.longFrom, m.longFactor}
		if m.thinking == BudgetThinking {
			info.Window, info.MaxOutput = 200_000, 64_000
		}
		if strings.HasSuffix(m.id, "-4-6") {
			info.Efforts = []string{"low", "medium", "high", "max"}
		}
		break
	}
	return info
}

// isSnapshot reports whether what follows a model's name only pins a release
// of it, as in -20251001 or @20251001, and does not name another model.
func isSnapshot(rest string) bool {
	return rest == "" || rest == "-latest" || rest[0] == '@' || strings.HasPrefix(rest, "-202") || strings.HasPrefix(rest, "-v1")
}
