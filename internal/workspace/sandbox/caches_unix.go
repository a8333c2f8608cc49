//go:build unix

package sandbox

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"rein/internal/textfile"
	"rein/internal/workspace"
	"rein/internal/workspace/sandbox/helper"
)

// cache is a folder that build tools write to, and whose contents they later
// run. Commands get it under an overlay, or else a folder of the project's own
// in its place. Either way the user's builds never see what they wrote.
type cache struct {
	path     string
	variable string   // moves it; "" if none does
	settings []string // names in it that a moved one needs too
}

type caches struct {
	list             []cache
	modules, goProxy string
}

func findCaches(s *Sandbox) caches {
	home := s.ws.Home
	system, settings := cmp.Or(s.cfg.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), goSettings(s)
	xdg := system
	if runtime.GOOS == "darwin" {
		system = filepath.Join(home, "Library", "Caches")
	}
	at := func(variable string, fallback ...string) cache {
		path := cmp.Or(s.cfg.Getenv(variable), s.cfg.Getenv(strings.ToUpper(variable)), settings[variable])
		if !filepath.IsAbs(path) {
			path = filepath.Join(fallback...)
		}
		return cache{path: workspace.Real(path), variable: variable}
	}
	goPath, _, _ := strings.Cut(cmp.Or(s.cfg.Getenv("GOPATH"), settings["GOPATH"], filepath.Join(home, "go")), ":")
	modules, cargo, gradle := at("GOMODCACHE", goPath, "pkg", "mod"), at("CARGO_HOME", home, ".cargo"), at("GRADLE_USER_HOME", home, ".gradle")
	cargo.settings, gradle.settings = []string{"config.toml", "bin"}, []string{"gradle.properties", "init.d", "init.gradle"}
	return caches{
		list: []cache{
			at("XDG_CACHE_HOME", xdg), at("GOCACHE", system, "go-build"), at("PIP_CACHE_DIR", system, "pip"), at("UV_CACHE_DIR", xdg, "uv"),
			{path: workspace.Real(filepath.Join(goPath, "pkg")), variable: "GOPATH"}, modules, cargo, gradle,
			at("npm_config_cache", home, ".npm"), at("BUN_INSTALL_CACHE_DIR", home, ".bun", "install", "cache"),
			at("YARN_GLOBAL_FOLDER", home, ".yarn", "berry"), at("NUGET_PACKAGES", home, ".nuget", "packages"),
			at("", home, ".local", "share", "pnpm", "store"), at("", home, ".m2"),
		},
		modules: modules.path,
		goProxy: cmp.Or(s.cfg.Getenv("GOPROXY"), settings["GOPROXY"], "https://proxy.golang.org,direct"),
	}
}

// configDir is where Go and pip keep their settings.
func configDir(s *Sandbox) string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(s.ws.Home, "Library", "Application Support")
	}
	return filepath.Dir(s.cfg.UserDir)
}

// goSettings returns what go env -w has stored.
func goSettings(s *Sandbox) map[string]string {
	settings := map[string]string{}
	text, _ := textfile.Read(cmp.Or(s.cfg.Getenv("GOENV"), filepath.Join(configDir(s), "go", "env"))) // most people have none
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		settings[name] = value
	}
	return settings
}

// folders returns the outermost caches that are neither writable nor hidden as they are.
func (c caches) folders(r helper.Rules) (paths []string) {
	for _, cache := range c.list {
		if _, err := os.Stat(cache.path); err == nil && !workspace.WithinAny(slices.Concat(paths, r.Writable, r.Hidden), cache.path) {
			paths = append(paths, cache.path)
		}
	}
	return paths
}

// redirect returns the variables that move the caches that are not under one of
// the writable folders into dir.
func (c caches) redirect(writable []string, dir string) (env []string) {
	root, err := os.OpenRoot(dir) // commands have written there, so links in it are not to be trusted
	if err != nil {
		return nil
	}
	defer root.Close()
	for _, cache := range c.list {
		if cache.variable == "" || workspace.WithinAny(writable, cache.path) {
			if cache.path == c.modules {
				env = append(env, "GOMODCACHE="+c.modules) // it would follow a moved GOPATH
			}
			continue
		}
		name := strings.ToLower(cache.variable)
		env = append(env, cache.variable+"="+filepath.Join(dir, name))
		for _, setting := range cache.settings {
			if _, err := os.Stat(filepath.Join(cache.path, setting)); err == nil && root.MkdirAll(name, 0o700) == nil {
				_ = root.Symlink(filepath.Join(cache.path, setting), filepath.Join(name, setting)) // unless it is there already
			}
		}
		if downloads := filepath.Join(c.modules, "cache", "download"); cache.path == c.modules {
			if _, err := os.Stat(downloads); err == nil { // what the user has needs no network
				env = append(env, "GOPROXY="+(&url.URL{Scheme: "file", Path: downloads}).String()+","+withoutLogins(c.goProxy))
			}
		}
	}
	return env
}
