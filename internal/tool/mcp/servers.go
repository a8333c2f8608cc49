// Package mcp is a client of the Model Context Protocol: it gives the model the
// tools and resources of other programs, and the user their prompts.
//
// [Servers] belongs to a run, and each agent has a mechanism of its own on it.
// The prompt only names the servers. Their tools are late ones, so that none
// delays the first request or changes the tool list. All that a server says is
// untrusted: it is bounded, and never decides what is allowed.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"rein/agent"
	"rein/internal/config"
	"rein/internal/workspace"
)

// Options are what the servers need from the rest of rein.
type Options struct {
	// Config holds files or JSON objects that name servers. With Strict, no others count.
	Config []string
	Strict bool
	// Denied reports whether a rule forbids the tool with this name outright.
	Denied func(tool string) bool
	// Restrict adds a deny or ask rule for a tool.
	Restrict func(verdict agent.Verdict, tool, source string) error
}

// Servers are those of one run. It is safe for concurrent use.
type Servers struct {
	cfg                       *config.Config
	ws                        *workspace.Workspace
	denied                    func(string) bool
	startTimeout, callTimeout time.Duration

	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup // the links

	mu      sync.Mutex
	list    []*server // by key; replaced, never changed
	notices []string  // for the user
	noticed map[string]bool
}

// Open reads the configuration, and adds its files to the boundary of ws. It
// starts nothing. A fault in one server's entry fails that server only.
func Open(cfg *config.Config, ws *workspace.Workspace, o Options) (*Servers, error) {
	sources, err := findSources(cfg, o)
	if err != nil {
		return nil, err
	}
	policy, err := readPolicy(cfg)
	if err != nil {
		return nil, err
	}
	set := &Servers{cfg: cfg, ws: ws, denied: o.Denied, startTimeout: 30 * time.Second, callTimeout: 10 * time.Minute, noticed: map[string]bool{}}
	set.life, set.end = context.WithCancelCause(context.Background())
	chosen := map[string]source{}
	for _, from := range sources {
		from.guard(&ws.Boundary)
		for name := range from.servers {
			chosen[name] = from
		}
	}
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		s := set.configure(name, chosen[name])
		if s.entry.Disabled {
			continue
		}
		s.fault = cmp.Or(s.fault, chosen[name].barred, policy.check(s, chosen[name].managed), s.restrictTools(o.Restrict))
		if err := set.add(s); err != nil {
			set.notify("%v.", err)
		}
	}
	return set, errors.Join(set.readTimeout("MCP_TIMEOUT", &set.startTimeout), set.readTimeout("MCP_TOOL_TIMEOUT", &set.callTimeout))
}

func (set *Servers) readTimeout(variable string, timeout *time.Duration) error {
	text := set.cfg.Getenv(variable)
	if text == "" {
		return nil
	}
	millis, err := strconv.ParseInt(text, 10, 40)
	if *timeout = time.Duration(millis) * time.Millisecond; err != nil || millis < 1 {
		return fmt.Errorf("%s is %q: it must be a number of milliseconds, 1 or more", variable, text)
	}
	return nil
}

func (set *Servers) configure(name string, from source) *server {
	s := &server{set: set, name: name, key: serverKey(name), source: from.path, confined: from.project}
	var written Entry
	err := json.Unmarshal(from.servers[name], &written)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", strings.TrimSuffix("its "+wrong.Field, "s "), wrong.Value)
	}
	if err == nil {
		s.entry, s.private, err = written.expanded(set.getenv)
	}
	if s.target = written.target(); err != nil {
		s.fault = fmt.Errorf("%s: %w", from.path, err)
	}
	if written.Sandbox != nil {
		s.confined = *written.Sandbox
	}
	s.confined = s.confined && written.transport() == Stdio
	s.apart = from.everywhere && !s.confined && written.transport() == Stdio && written.Dir == ""
	return s
}

func (set *Servers) getenv(name string) string {
	if name == "CLAUDE_PROJECT_DIR" {
		return set.cfg.Root
	}
	return set.cfg.Getenv(name)
}

// add leaves out a server whose tools are all denied: it is not even started.
func (set *Servers) add(s *server) error {
	set.mu.Lock()
	defer set.mu.Unlock()
	for _, other := range set.list {
		if strings.EqualFold(other.key, s.key) { // rules take no notice of case
			return fmt.Errorf("the MCP server %q is left out, since its tools would be named as those of %q are: rename one", s.name, other.name)
		}
	}
	if !slices.ContainsFunc(s.prefixes(), set.denied) {
		set.list = append(slices.Clone(set.list), s)
		slices.SortFunc(set.list, func(a, b *server) int { return strings.Compare(a.key, b.key) })
	}
	return nil
}

func (set *Servers) all() []*server {
	set.mu.Lock()
	defer set.mu.Unlock()
	return set.list
}

func (set *Servers) named(name string) (*server, error) { return set.namedAmong(set.all(), name) }

func (set *Servers) namedAmong(servers []*server, name string) (*server, error) {
	var keys []string
	for _, s := range servers {
		if s.name == name || s.key == name {
			return s, nil
		}
		keys = append(keys, s.key)
	}
	if slices.Contains(set.cfg.Untrusted(), config.MCPGrant(config.MCPFile, name, nil).Name) {
		return nil, fmt.Errorf("the MCP server %q is the project's, and needs the user's trust: rein trust", name)
	}
	return nil, fmt.Errorf("there is no MCP server named %q. The servers are: %s", name, cmp.Or(strings.Join(keys, ", "), "none"))
}

// owner returns the server that a tool or a prompt with this name would belong to, or nil.
func (set *Servers) owner(name string) *server {
	for _, s := range set.all() {
		if strings.HasPrefix(name, s.prefix()) {
			return s
		}
	}
	return nil
}

// Start starts the servers that have never been, and does not wait for them.
func (set *Servers) Start() {
	for _, s := range set.all() {
		s.start(false)
	}
}

// settle waits, while ctx lasts, until each server is up to date or has failed.
func (set *Servers) settle(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	set.Start()
	for _, s := range set.all() {
		if l := s.start(false); l.wait(ctx) == nil {
			s.refresh(ctx, l)
		}
	}
}

// notify keeps something for the user, unless it has been said before.
func (set *Servers) notify(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	set.mu.Lock()
	defer set.mu.Unlock()
	if !set.noticed[text] {
		set.notices, set.noticed[text] = append(set.notices, text), true
	}
}

func (set *Servers) takeNotices() (notices []string) {
	set.mu.Lock()
	defer set.mu.Unlock()
	notices, set.notices = set.notices, nil
	return notices
}

// Close ends all servers, and returns once their processes are gone.
func (set *Servers) Close() {
	set.mu.Lock()
	set.end(errClosed)
	set.mu.Unlock()
	set.running.Wait()
}

// spawn runs f in a goroutine that Close waits for, unless it is too late for that.
func (set *Servers) spawn(f func()) (started bool) {
	set.mu.Lock()
	defer set.mu.Unlock()
	if started = set.life.Err() == nil; started {
		set.running.Go(f)
	}
	return started
}
