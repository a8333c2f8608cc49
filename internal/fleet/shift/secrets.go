package shift

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"rein/internal/clip"
	"rein/internal/fleet/checkout"
	"rein/internal/workspace"
)

// separate keeps from jobs what the worker has for Temporal, the store and git:
// the variables, and the files that they name.
func (h *Host) separate() {
	configs := filepath.Dir(h.cfg.UserDir)
	h.hidden = append([]string{
		h.Dir, h.cfg.StateDir, filepath.Join(h.cfg.Home, ".gitconfig"), filepath.Join(configs, "git"),
		filepath.Join(configs, "temporalio"), filepath.Join(h.cfg.Home, "Library", "Application Support", "temporalio"),
		"/run/secrets", "/var/run/secrets", // where Docker and Kubernetes put a container's
	}, h.Hide...)
	if h.Store.Folder != "" {
		h.hidden = append(h.hidden, h.Store.Folder)
	}
	h.secrets = slices.Clone(h.cfg.Secrets())
	for _, pair := range h.Env {
		name, value, _ := strings.Cut(pair, "=")
		family, _, _ := strings.Cut(name, "_")
		if !slices.Contains([]string{"AWS", "TEMPORAL", "GIT", "SSH"}, family) && !strings.HasPrefix(name, "REIN_FLEET_") {
			h.jobEnv = append(h.jobEnv, pair)
			continue
		}
		if files := h.keyFiles(name, value); len(files) > 0 {
			h.hidden = append(h.hidden, files...)
		} else if len(value) >= 8 && endsIn(name, "_KEY", "_KEY_ID", "_TOKEN") {
			h.secrets = append(h.secrets, value)
		}
	}
	for i, path := range h.hidden {
		path, _ = filepath.Abs(path) // Open has found the working directory
		h.hidden[i] = workspace.Real(path)
	}
	h.jobEnv = slices.Concat(h.jobEnv, checkout.Identity, []string{"GIT_CONFIG_GLOBAL=" + os.DevNull})
}

// keyFiles returns the files with keys or logins that a variable names.
func (h *Host) keyFiles(name, value string) (paths []string) {
	switch {
	case endsIn(name, "_FILE", "_KEY", "_KEY_PATH", "_ASKPASS", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"):
		paths = []string{value}
	case name == "GIT_SSH_COMMAND":
		words, _ := shell.Fields(value, h.cfg.Getenv) // a command that is more than words is left to --hide
		for i, word := range words {
			option := strings.ToLower(strings.TrimPrefix(word, "-o"))
			switch {
			case i > 0 && (words[i-1] == "-i" || words[i-1] == "-F"):
				paths = append(paths, word)
			case strings.HasPrefix(word, "-i") || strings.HasPrefix(word, "-F"):
				paths = append(paths, word[2:])
			case strings.HasPrefix(option, "identityfile"):
				paths = append(paths, strings.Trim(word[strings.IndexAny(word, "= ")+1:], `= "`))
			}
		}
	}
	for i, path := range paths {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			paths[i] = filepath.Join(h.cfg.Home, rest)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	})
}

func endsIn(name string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// Scrub makes an error fit for Temporal's history: one line, without the
// worker's keys, or a login that its git has put into a URL.
func (h *Host) Scrub(err error) string {
	text := err.Error()
	for _, secret := range h.secrets {
		text = strings.ReplaceAll(text, secret, "[a key]")
	}
	words := strings.Fields(text)
	for i, word := range words {
		if scheme, rest, ok := strings.Cut(word, "://"); ok {
			words[i] = scheme + "://" + rest[strings.LastIndexByte(rest, '@')+1:]
		}
	}
	return clip.Line(strings.Join(words, " "), 600)
}
