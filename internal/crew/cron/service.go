package cron

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"rein/internal/config"
)

// Service is a file with which the system keeps a runner running.
type Service struct {
	Path, Text string
	// Enable is the shell command that starts it, now and at each login.
	Enable string
}

// serviceVariables are all that a service is given: none of them holds a key.
const serviceVariables = "HOME PATH SHELL LANG TZ XDG_CONFIG_HOME XDG_STATE_HOME XDG_DATA_HOME XDG_CACHE_HOME CLAUDE_CONFIG_DIR"

// NewService returns the service for a system, named as GOOS names it. program
// is the absolute path of rein. getenv reads the process's own environment,
// since the service is for every project and cfg's is this one's.
func NewService(cfg *config.Config, system, program string, getenv func(string) string) (Service, error) {
	var env []string
	for name := range strings.FieldsSeq(serviceVariables) {
		if value := getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	for _, text := range append([]string{program}, env...) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return Service{}, fmt.Errorf("%q has a character that a service file cannot hold: change it first", text)
		}
	}
	switch system {
	case "linux":
		return systemd(cfg, program, env)
	case "darwin":
		return launchd(cfg, program, env), nil
	}
	return Service{}, fmt.Errorf("rein writes services for systemd and launchd only: on %s, have the system run rein cron run --once every minute", system)
}

const systemdUnit = `[Unit]
Description=rein's scheduled jobs

[Service]
ExecStart=%s cron run
%sRestart=on-failure
RestartSec=30
KillMode=mixed

[Install]
WantedBy=default.target
`

func systemd(cfg *config.Config, program string, env []string) (Service, error) {
	if strings.ContainsAny(program, `"'\`) {
		return Service{}, fmt.Errorf("systemd runs no program with a quote or a backslash in its path: move %s", program)
	}
	// A dollar sign is plain in both places: systemd expands only a program's arguments.
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`).Replace
	var lines strings.Builder
	for _, pair := range env {
		lines.WriteString(`Environment="` + escape(pair) + "\"\n")
	}
	return Service{
		Path:   filepath.Join(filepath.Dir(cfg.UserDir), "systemd", "user", "rein-cron.service"),
		Text:   fmt.Sprintf(systemdUnit, `"`+escape(program)+`"`, &lines),
		Enable: "systemctl --user daemon-reload && systemctl --user enable --now rein-cron.service",
	}, nil
}

const launchdAgent = `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>rein.cron</string>
  <key>ProgramArguments</key>
  <array><string>%s</string><string>cron</string><string>run</string></array>
  <key>EnvironmentVariables</key>
  <dict>
%s  </dict>
  <key>KeepAlive</key><true/>
  <key>ThrottleInterval</key><integer>30</integer>
  <key>StandardErrorPath</key><string>%s</string>
</dict>
</plist>
`

func launchd(cfg *config.Config, program string, env []string) Service {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	var entries strings.Builder
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		fmt.Fprintf(&entries, "    <key>%s</key><string>%s</string>\n", name, escape(value))
	}
	return Service{
		Path:   filepath.Join(cfg.Home, "Library", "LaunchAgents", "rein.cron.plist"),
		Text:   fmt.Sprintf(launchdAgent, escape(program), &entries, escape(filepath.Join(cfg.Home, "Library", "Logs", "rein-cron.log"))),
		Enable: `launchctl bootstrap "gui/$(id -u)" ~/Library/LaunchAgents/rein.cron.plist`,
	}
}
