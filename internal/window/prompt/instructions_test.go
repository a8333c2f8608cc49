package prompt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rein/internal/config"
)

func TestOnlyTheAdministratorsSettingsHoldInstructions(t *testing.T) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "managed-settings.json"), []byte(`{"claudeMd": "POLICY"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(config.Options{
		Dir: home, Env: []string{"HOME=" + home}, ManagedDir: home, Settings: `{"claudeMd": "FLAG", "claudeMdExcludes": ["**"]}`,
	})
	if err != nil {
		t.Fatal(err)
	}
	m, err := Instructions(cfg, cfg.Workspace(), func(string) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	if text, _, _ := m.Section(t.Context(), nil); !strings.Contains(text, "POLICY") || strings.Contains(text, "FLAG") {
		t.Error(text)
	}
}
