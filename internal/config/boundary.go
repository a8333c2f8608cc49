package config

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"rein/internal/config/gitdir"
	"rein/internal/textfile"
	"rein/internal/workspace"
)

// The lists below have one path a line, under the home directory.

// secretsAtHome are where tools keep keys and logins.
const secretsAtHome = `.ssh
.gnupg
.password-store
.pki
.netrc
.git-credentials
.config/git/credentials
.config/gh
.config/glab-cli
.config/hub
.aws
.azure
.config/gcloud
.config/doctl
.config/rclone
.config/sops
.config/op
.oci
.boto
.s3cfg
.kube
.docker/config.json
.config/containers/auth.json
.terraform.d/credentials.tfrc.json
.terraformrc
.pulumi/credentials.json
.vault-token
.pgpass
.my.cnf
.npmrc
.yarnrc.yml
.pypirc
.gem/credentials
.cargo/credentials
.cargo/credentials.toml
.m2/settings-security.xml
.config/composer/auth.json
.cache/huggingface/token
.cache/huggingface/stored_tokens
.claude.json
.codex
.gemini
.config/anthropic
.config/github-copilot
.local/share/opencode/auth.json
.local/share/keyrings
.local/share/kwalletd
.bash_history
.zsh_history
.local/share/fish/fish_history
.mozilla
.thunderbird
.config/google-chrome
.config/chromium
.config/BraveSoftware
.config/microsoft-edge
snap/firefox
snap/chromium
Library/Keychains
Library/Cookies
Library/Safari
Library/Application Support/Google/Chrome
Library/Application Support/Firefox`

// shellFiles are run by each new shell, and are where people export their keys.
const shellFiles = `.profile
.bash_profile
.bashrc
.zshenv
.zprofile
.zshrc
.config/fish/config.fish`

// runAtHome holds what else is run without anyone asking for it. It matters
// when an added folder holds it, or a link leads from it into the project.
const runAtHome = `.gitconfig
.config/git
.config/fish
.config/autostart
.config/systemd
Library/LaunchAgents`

// Boundary returns the boundary of the project, with addDirs and those of the
// settings writable too. The home directory, and any folder above it, never is.
func (c *Config) Boundary(addDirs []string) (workspace.Boundary, error) {
	var b workspace.Boundary
	var added []string
	for key, list := range map[string]*[]string{
		"sandbox.filesystem.allowWrite": &added, "sandbox.filesystem.denyWrite": &b.Protected,
		"sandbox.filesystem.allowRead": &b.Readable, "sandbox.filesystem.denyRead": &b.Secret,
	} {
		paths, err := c.List(key)
		if err != nil {
			return b, err
		}
		*list = c.resolve(c.Root, paths)
	}
	more, err := c.List("permissions.additionalDirectories")
	if err != nil {
		return b, err
	}
	for _, dir := range slices.Concat([]string{c.Root}, c.resolve(c.Dir, slices.Concat(addDirs, more)), added) {
		if !workspace.Within(dir, c.Home) && !slices.Contains(b.Writable, dir) {
			b.Writable = append(b.Writable, dir)
		}
	}
	r := resolver{c.Home: {c.Home, true}, c.Root: {c.Root, true}}
	b.Secret = append(b.Secret, c.secretPaths(r)...)
	if c.project != nil {
		if err := c.inherit(&b, addDirs); err != nil {
			return b, err
		}
	}
	b.Readable = append(b.Readable, filepath.Join(r.real(c.Project().ProjectState), cacheName))
	c.protect(&b, r)
	return b, nil
}

const cacheName = "cache"

// CacheDir holds the project's own copies of build caches, which commands write to.
func (c *Config) CacheDir() string {
	return filepath.Join(workspace.Real(c.Project().ProjectState), cacheName)
}

// resolve reads paths as users write them: absolute, under ~, or relative to dir.
func (c *Config) resolve(dir string, paths []string) (absolute []string) {
	ws := workspace.New(c.Root, dir, c.Home, nil)
	for _, path := range paths {
		if path = strings.TrimSpace(path); path != "" {
			absolute = append(absolute, workspace.Real(ws.Abs(strings.TrimSuffix(path, "/**"))))
		}
	}
	return absolute
}

// atHome resolves a list of paths, also where a variable has moved their folder.
func (c *Config) atHome(r resolver, list string) (paths []string) {
	movedBy := map[string]string{".config": "XDG_CONFIG_HOME", ".cache": "XDG_CACHE_HOME", ".cargo": "CARGO_HOME", ".docker": "DOCKER_CONFIG"}
	for name := range strings.SplitSeq(list, "\n") {
		paths = append(paths, r.real(filepath.Join(c.Home, name)))
		top, rest, _ := strings.Cut(name, "/")
		if moved := c.Getenv(movedBy[top]); filepath.IsAbs(moved) {
			paths = append(paths, r.real(filepath.Join(moved, rest)))
		}
	}
	return paths
}

// resolver is [workspace.Real] for many paths on the way to the first request:
// it looks at each folder once, and not under one that is missing.
type resolver map[string]resolved

type resolved struct {
	path   string
	exists bool
}

func (r resolver) real(path string) string { return r.find(path).path }

func (r resolver) find(path string) resolved {
	found, known := r[path]
	if known {
		return found
	}
	if filepath.Dir(path) == path {
		return resolved{path, true}
	}
	parent := r.find(filepath.Dir(path))
	if found.path = filepath.Join(parent.path, filepath.Base(path)); parent.exists {
		info, err := os.Lstat(found.path)
		if found.exists = err == nil; found.exists && !info.IsDir() && !info.Mode().IsRegular() {
			found.path = workspace.Real(found.path)
		}
	}
	r[path] = found
	return found
}

// secretVariables name files of keys, or lists of them.
const secretVariables = `AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG
	AZURE_CONFIG_DIR KUBECONFIG GNUPGHOME GH_CONFIG_DIR NETRC PGPASSFILE XAUTHORITY`

func (c *Config) secretPaths(r resolver) []string {
	paths := append(c.atHome(r, secretsAtHome), r.real(c.StateDir), r.real(filepath.Join(c.ClaudeDir, ".credentials.json")))
	if dir := c.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(dir) {
		paths = append(paths, filepath.Join(dir, "containers", "auth.json"))
	}
	for variable := range strings.FieldsSeq(secretVariables) {
		for _, path := range c.resolve(c.Dir, filepath.SplitList(c.Getenv(variable))) {
			if !workspace.Within(path, c.Home) && !workspace.Within(path, c.Dir) && path != os.DevNull {
				paths = append(paths, path)
			}
		}
	}
	mayHoldKeys := c.atHome(r, shellFiles+"\n.env")
	for _, dir := range c.ProjectDirs() {
		mayHoldKeys = append(mayHoldKeys, filepath.Join(dir, ".env"), filepath.Join(dir, ".env.local"), filepath.Join(dir, ".envrc"))
	}
	for _, l := range c.Layers {
		switch path, _ := filepath.Abs(l.Path); {
		case l.Path == "--settings":
		case l.Scope == User && l.values["env"] != nil:
			paths = append(paths, r.real(path))
		default:
			mayHoldKeys = append(mayHoldKeys, path)
		}
	}
	for _, path := range mayHoldKeys {
		text, _ := textfile.Read(path) // what rein cannot read, it has no key from
		if slices.ContainsFunc(c.Secrets(), func(key string) bool { return strings.Contains(text, key) }) {
			paths = append(paths, r.real(path))
		}
	}
	return paths
}

// protect completes b.Protected and b.Repositories.
func (c *Config) protect(b *workspace.Boundary, r resolver) {
	paths := append(c.atHome(r, shellFiles+"\n"+runAtHome), r.real(c.UserDir), r.real(c.ClaudeDir))
	for _, l := range c.Layers {
		if path, _ := filepath.Abs(l.Path); l.Path != "--settings" {
			paths = append(paths, r.real(path))
		}
	}
	paths = append(paths, ownProgram(r)...)
	userConfigs := []string{filepath.Join(c.Home, ".gitconfig"), filepath.Join(filepath.Dir(c.UserDir), "git", "config")}
	dirs := slices.Clone(b.Writable)
	if c.Dir != c.Root {
		dirs = append(dirs, c.Dir)
	}
	for _, dir := range dirs {
		own := []string{filepath.Join(dir, ".rein"), filepath.Join(dir, ".claude"), filepath.Join(dir, ".mcp.json")}
		if repo, ok := gitdir.Open(dir); ok {
			own, paths = append(own, repo.Controls()...), append(paths, repo.Referred(c.Home, userConfigs...)...)
			if !workspace.WithinAny(b.Writable, repo.Common) && !workspace.Within(repo.Common, c.Home) && repo.Acknowledged() {
				b.Repositories = append(b.Repositories, repo.Common)
			}
		}
		for _, path := range own {
			if paths = append(paths, path); isLink(path) {
				paths = append(paths, r.real(path))
			}
		}
	}
	for _, path := range paths { // the rest cannot be written to anyway
		if workspace.WithinAny(b.Writable, path) || workspace.WithinAny(b.Repositories, path) {
			b.Protected = append(b.Protected, path)
		}
	}
	slices.Sort(b.Protected)
	b.Protected = slices.Compact(b.Protected)
}

// startsItselfByName says that rein's helper processes come from whatever file
// has rein's path by then. Linux can name the running program itself.
var startsItselfByName = runtime.GOOS != "linux"

// ownProgram returns rein's own file, if a change to it would run outside the sandbox.
func ownProgram(r resolver) []string {
	if !startsItselfByName {
		return nil
	}
	path, err := os.Executable()
	if err != nil { // then it cannot start itself either
		return nil
	}
	return []string{filepath.Join(r.real(filepath.Dir(path)), filepath.Base(path)), r.real(path)}
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
