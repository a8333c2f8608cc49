package mcp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rein/internal/config"
)

func TestWhichServersMayRun(t *testing.T) {
	const servers = `{"mcpServers": {"cmd": {"command": "run", "args": ["${HOME}"]}, "other": {"command": "run"}, "web": {"url": "https://mcp.example.com/x"}}}`
	for _, c := range []struct{ own, managed, only, want string }{
		{want: "cmd other web"},
		{own: `{"deniedMcpServers": [{"serverName": "other"}, {"serverUrl": "*://*.example.com"}]}`, want: "cmd"},
		{own: `{"deniedMcpServers": [{"serverCommand": ["run"]}]}`, want: "cmd web"},
		{own: `{"allowedMcpServers": []}`},
		{own: `{"allowedMcpServers": [{"serverName": "other"}, {"serverName": "web"}, {"serverCommand": ["run", "${HOME}"]}]}`, want: "cmd web"},
		{own: `{"allowedMcpServers": [{"serverName": "cmd"}]}`, managed: `{"allowedMcpServers": [{"serverName": "web"}]}`, want: "cmd web"},
		{own: `{"allowedMcpServers": [{"serverName": "cmd"}]}`, managed: `{"allowedMcpServers": [{"serverName": "web"}], "allowManagedMcpServersOnly": true}`, want: "web"},
		{own: `{"allowedMcpServers": []}`, only: `{"mcpServers": {"firm": {"command": "run"}}}`, want: "firm"},
		{only: `{"mcpServers": {}}`},
	} {
		home := t.TempDir()
		for name, text := range map[string]string{"managed-settings.json": c.managed, "managed-mcp.json": c.only} {
			if text != "" && os.WriteFile(filepath.Join(home, name), []byte(text), 0o600) != nil {
				t.Fatal("cannot write", name)
			}
		}
		cfg, err := config.Load(config.Options{Dir: home, Env: []string{"HOME=" + home}, Settings: c.own, ManagedDir: home})
		if err != nil {
			t.Fatal(err)
		}
		set, err := Open(cfg, cfg.Workspace(), Options{Config: []string{servers}, Strict: true, Denied: func(string) bool { return false }})
		if err != nil {
			t.Fatal(err)
		}
		var sound []string
		for _, s := range set.all() {
			if s.fault == nil {
				sound = append(sound, s.name)
			}
		}
		if got := strings.Join(sound, " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
