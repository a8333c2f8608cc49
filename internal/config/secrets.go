package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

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
