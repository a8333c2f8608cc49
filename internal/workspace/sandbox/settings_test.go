package sandbox

import (
	"path/filepath"
	"testing"

	"rein/internal/config"
)

func TestNobodySwitchesOffWhatTheAdministratorRequires(t *testing.T) {
	for managed, required := range map[string]bool{
		`{"sandbox": {"failIfUnavailable": true}}`:                   true,
		`{"sandbox": {"failIfUnavailable": true, "enabled": false}}`: false,
	} {
		home := t.TempDir()
		if err := config.WritePrivate(filepath.Join(home, "managed-settings.json"), []byte(managed)); err != nil {
			t.Fatal(err)
		}
		cfg, err := config.Load(config.Options{Dir: home, Env: []string{"HOME=" + home}, ManagedDir: home, Settings: `{"sandbox": {"enabled": false}}`})
		if err != nil {
			t.Fatal(err)
		}
		if s, err := readSettings(cfg, true); err != nil || s.required != required || s.off == required {
			t.Errorf("%s: %+v, %v", managed, s, err)
		}
	}
}
