package permission

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"rein/internal/config"
	"rein/internal/textfile"
)

// commonRegistries serve packages and little else. Hosts where anyone can keep
// anything, such as forges and object stores, are asked about by themselves.
const commonRegistries = `
	registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com jsr.io npm.jsr.io
	pypi.org files.pythonhosted.org conda.anaconda.org repo.anaconda.com
	proxy.golang.org sum.golang.org
	crates.io index.crates.io static.crates.io
	rubygems.org index.rubygems.org repo.packagist.org packagist.org api.nuget.org
	repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org
	repo.hex.pm pub.dev hackage.haskell.org cran.r-project.org cloud.r-project.org

	registry.npmmirror.com cdn.npmmirror.com goproxy.cn goproxy.io sum.golang.google.cn rsproxy.cn gems.ruby-china.com
	pypi.tuna.tsinghua.edu.cn mirrors.tuna.tsinghua.edu.cn mirrors.ustc.edu.cn pypi.mirrors.ustc.edu.cn
	mirrors.aliyun.com maven.aliyun.com mirrors.cloud.tencent.com repo.huaweicloud.com mirrors.huaweicloud.com`

// mirrorVariables name a package manager's server.
const mirrorVariables = `GOPROXY GOSUMDB PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_INDEX UV_INDEX_URL UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL
	npm_config_registry NPM_CONFIG_REGISTRY YARN_REGISTRY YARN_NPM_REGISTRY_SERVER CARGO_REGISTRIES_CRATES_IO_INDEX HEX_MIRROR PUB_HOSTED_URL`

// registries returns the common registries and the user's own mirrors. A
// project's files name none: they would choose what the user's approval covers.
func registries(cfg *config.Config) (all []endpoint) {
	for host := range strings.FieldsSeq(commonRegistries) {
		all = append(all, endpoint{host: host})
	}
	var texts []string
	for name := range strings.FieldsSeq(mirrorVariables) {
		texts = append(texts, cfg.Getenv(name))
	}
	for _, path := range mirrorFiles(cfg) {
		text, _ := textfile.Read(path) // most are not there
		texts = append(texts, mirrorSettings(text)...)
	}
	separates := func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`,|"'=+`, c) }
	for field := range strings.FieldsFuncSeq(strings.Join(texts, " "), separates) {
		u, err := url.Parse(field)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" {
			continue
		}
		port, _ := strconv.Atoi(u.Port()) // none means the web's own
		if e := newEndpoint(u.Hostname(), port); plausible(e.host) && !slices.Contains(all, e) {
			all = append(all, e)
		}
	}
	return all
}

func mirrorFiles(cfg *config.Config) []string {
	configHome := filepath.Dir(cfg.UserDir)
	cargo := cmp.Or(cfg.Getenv("CARGO_HOME"), filepath.Join(cfg.Home, ".cargo"))
	paths := []string{
		filepath.Join(cargo, "config.toml"), filepath.Join(cargo, "config"), "/etc/pip.conf",
		cfg.Getenv("PIP_CONFIG_FILE"), cfg.Getenv("NPM_CONFIG_USERCONFIG"), cfg.Getenv("GOENV"),
	}
	for _, name := range []string{"pip/pip.conf", "uv/uv.toml", "go/env"} {
		paths = append(paths, filepath.Join(configHome, name), filepath.Join(cfg.Home, "Library/Application Support", name))
	}
	for _, name := range []string{".npmrc", ".yarnrc", ".yarnrc.yml", ".pip/pip.conf"} {
		paths = append(paths, filepath.Join(cfg.Home, name))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

// mirrorSettings returns the lines of a configuration file that name a server
// of packages, and not a web proxy, say.
func mirrorSettings(text string) (lines []string) {
	wanted := false
	for line := range strings.Lines(text) {
		key, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(line)), "http")
		if strings.HasPrefix(key, "#") || strings.HasPrefix(key, ";") {
			continue
		}
		if key != "" || line[0] != ' ' && line[0] != '\t' { // an indented address goes on from the line before
			wanted = slices.ContainsFunc([]string{"registry", "index", "goproxy", "url"}, func(word string) bool { return strings.Contains(key, word) })
		}
		if wanted {
			lines = append(lines, line)
		}
	}
	return lines
}
