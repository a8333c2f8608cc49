// Package job says what a job and a batch are, and what comes of them.
//
// A [Spec] and a [Report] hold people's and models' words, so they go to the
// store. A [Ticket] and a [Result] hold names and numbers only, and are all that
// Temporal sees.
package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"rein/internal/clip"
	"rein/llm"
)

// Version is the format of all that the fleet stores or hands to Temporal.
const Version = 1

// CheckVersion refuses what another version of the fleet has written.
func CheckVersion(what string, version int) error {
	if version != Version {
		return Permanent{fmt.Errorf("%s has format %d, and this rein-fleet reads %d: use one version everywhere", what, version, Version)}
	}
	return nil
}

// Permanent is an error that another try would meet again.
type Permanent struct{ Err error }

func (p Permanent) Error() string { return p.Err.Error() }

func (p Permanent) Unwrap() error { return p.Err }

// The default limits.
const (
	DefaultTimeout   = 2 * time.Hour
	DefaultWait      = 72 * time.Hour
	DefaultLostAfter = 30 * time.Second
	maxPrompt        = 1 << 20
	maxDuration      = 90 * 24 * time.Hour
)

// Spec is a job. A zero field leaves the choice to the batch's defaults, then
// to the fleet's. docs/fleet.md describes each.
type Spec struct {
	Version int `json:"version" yaml:"-"`

	Repo   string `json:"repo,omitempty"   yaml:"repo"`
	Commit string `json:"commit,omitempty" yaml:"commit"`
	// Seed, in place of Repo, is the key of a pack that holds Commit.
	Seed   string `json:"seed,omitempty" yaml:"-"`
	Prompt string `json:"prompt"         yaml:"prompt"`
	Push   string `json:"push,omitempty" yaml:"push"`

	Model  string `json:"model,omitempty"  yaml:"model"`
	Effort string `json:"effort,omitempty" yaml:"effort"`
	Verify string `json:"verify,omitempty" yaml:"verify"`
	Goal   string `json:"goal,omitempty"   yaml:"goal"`

	MaxTurns     int           `json:"max_turns,omitempty"      yaml:"max_turns"`
	MaxBudgetUSD float64       `json:"max_budget_usd,omitempty" yaml:"max_budget_usd"`
	Timeout      time.Duration `json:"timeout_ns,omitempty"     yaml:"timeout"`
	Wait         time.Duration `json:"wait_ns,omitempty"        yaml:"answer_within"`
	LostAfter    time.Duration `json:"lost_after_ns,omitempty"  yaml:"lost_after"`
	Unattended   *bool         `json:"unattended,omitempty"     yaml:"unattended"`

	AllowNet        []string `json:"allow_net,omitempty"        yaml:"allow_net"`
	AllowedTools    []string `json:"allowed_tools,omitempty"    yaml:"allowed_tools"`
	DisallowedTools []string `json:"disallowed_tools,omitempty" yaml:"disallowed_tools"`

	// Trial, if set, makes the job a trial of an eval: it succeeds if the check passes.
	Trial *Trial `json:"trial,omitempty" yaml:"-"`
}

// Trial is what a worker needs to judge an eval's task.
type Trial struct {
	Check string   `json:"check"`           // the key of a zip file of the task, without its files and its solution
	Needs []string `json:"needs,omitempty"` // programs, without which it is skipped
}

// Or returns s with the values of d where it has none. Lists are joined.
func (s Spec) Or(d Spec) Spec {
	s.Repo, s.Commit, s.Prompt, s.Push = cmp.Or(s.Repo, d.Repo), cmp.Or(s.Commit, d.Commit), cmp.Or(s.Prompt, d.Prompt), cmp.Or(s.Push, d.Push)
	s.Model, s.Effort, s.Verify, s.Goal = cmp.Or(s.Model, d.Model), cmp.Or(s.Effort, d.Effort), cmp.Or(s.Verify, d.Verify), cmp.Or(s.Goal, d.Goal)
	s.MaxTurns, s.MaxBudgetUSD, s.Unattended = cmp.Or(s.MaxTurns, d.MaxTurns), cmp.Or(s.MaxBudgetUSD, d.MaxBudgetUSD), cmp.Or(s.Unattended, d.Unattended)
	s.Timeout, s.Wait, s.LostAfter = cmp.Or(s.Timeout, d.Timeout), cmp.Or(s.Wait, d.Wait), cmp.Or(s.LostAfter, d.LostAfter)
	s.AllowNet, s.AllowedTools = slices.Concat(d.AllowNet, s.AllowNet), slices.Concat(d.AllowedTools, s.AllowedTools)
	s.DisallowedTools = slices.Concat(d.DisallowedTools, s.DisallowedTools)
	return s
}

// Check returns what is wrong with a job that is about to be submitted or run.
func (s Spec) Check() error {
	switch {
	case strings.TrimSpace(s.Prompt) == "":
		return errors.New("there is no prompt: say what is to be done")
	case len(s.Prompt) > maxPrompt:
		return fmt.Errorf("the prompt has %d bytes, and the most is %d: put the rest in the repository", len(s.Prompt), maxPrompt)
	case s.Repo == "" && s.Seed == "":
		return errors.New("there is no repo: give a git URL, or the path of a checkout")
	case s.Commit != "" && !isRef(s.Commit):
		return fmt.Errorf("the commit %q is not a branch, a tag or a hash", s.Commit)
	case s.Push != "" && !isRef(s.Branch("id")):
		return fmt.Errorf("%q cannot be the name of a branch to push to", s.Push)
	case s.Push != "" && !IsURL(s.Repo):
		return errors.New("a worker can only push to a URL: give one as the repo, or leave out push and fetch the bundle")
	case s.Effort != "" && !slices.Contains(llm.Efforts, strings.ToLower(s.Effort)):
		return fmt.Errorf("the effort is %q: it must be one of %s", s.Effort, strings.Join(llm.Efforts, ", "))
	case s.MaxTurns < 0 || !isAmount(s.MaxBudgetUSD):
		return errors.New("the limits on turns and on dollars must be more than 0")
	case slices.ContainsFunc([]time.Duration{s.Timeout, s.Wait, s.LostAfter}, func(d time.Duration) bool { return d != 0 && (d < time.Second || d > maxDuration) }):
		return errors.New("a time must be from a second to 90 days, with its unit, as in 90s or 2h")
	case IsURL(s.Repo):
		return checkURL(s.Repo)
	}
	return nil
}

func isAmount(usd float64) bool { return usd >= 0 && !math.IsInf(usd, 0) } // false for NaN too

// Branch is the one that the job with this id pushes to.
func (s Spec) Branch(id string) string { return strings.ReplaceAll(s.Push, "{id}", Slug(id)) }

// Slug makes an id fit for a branch or a file. That of a scheduled run holds a time.
func Slug(id string) string { return strings.ReplaceAll(id, ":", "-") }

// isRef reports whether git can only take name for a reference or a hash.
func isRef(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return len(name) <= 250 && !strings.ContainsAny(name[:1], "-+") && name != "@" && !strings.HasSuffix(name, ".") &&
		!strings.ContainsAny(name, `~^:?*[\`) && !strings.Contains(name, "..") && !strings.Contains(name, "@{") && !strings.ContainsFunc(name, isBlank)
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// IsURL tells a URL from a path as git does: by a colon before any slash. A
// single letter before it is a drive.
func IsURL(repo string) bool {
	before, _, found := strings.Cut(repo, ":")
	return found && len(before) != 1 && !strings.ContainsAny(before, `/\`)
}

// Protocols are the only ones by which a worker reaches a repository.
var Protocols = []string{"https", "http", "ssh", "git"}

// checkURL never quotes the URL, which may hold a password.
func checkURL(repo string) error {
	const shape = "write it as https://host/path, ssh://user@host/path or user@host:path"
	if host, path, _ := strings.Cut(repo, ":"); !strings.HasPrefix(path, "//") {
		if strings.HasPrefix(path, ":") || strings.HasPrefix(path, "-") || strings.Contains(path, "@") {
			return errors.New("the repo is not a URL that workers use: " + shape)
		}
		repo = "ssh://" + host + "/" + path
	}
	u, err := url.Parse(repo)
	if err != nil || !slices.Contains(Protocols, u.Scheme) || u.Hostname() == "" || strings.ContainsFunc(repo, isBlank) ||
		strings.HasPrefix(u.Host, "-") || strings.HasPrefix(u.User.Username(), "-") {
		return errors.New("the repo is not a URL that workers use: " + shape)
	}
	// Over HTTP, a token often stands in the user's place, or in the query.
	if _, has := u.User.Password(); has || u.User != nil && u.Scheme != "ssh" || strings.ContainsAny(repo, "?#") {
		return errors.New("the repo's URL holds a login or a query, which would be stored: leave it out, and give the workers a git credential helper or an SSH key")
	}
	return nil
}

// CheckName returns what is wrong with the id of a job or a batch, or with a
// job's name in its batch.
func CheckName(name string) error {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	if name == "" || len(name) > 64 || name[0] == '-' || strings.Trim(name, letters) != "" || name == "lock" {
		return fmt.Errorf("%q cannot be a name: use up to 64 letters, digits, - and _, with no - at the start, and not just lock", clip.Line(name, 80))
	}
	return nil
}
