package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"rein/internal/config"
	"rein/internal/jsonx"
	"rein/internal/textfile"
)

// Login is a way into a provider that the user has given to rein login.
type Login struct {
	BaseURL   string `json:"base_url"` // the only address that the key is sent to
	Model     string `json:"model,omitempty"`
	Key       string `json:"key,omitempty"`
	InKeyring bool   `json:"in_keyring,omitempty"`
}

const loginVersion = 1

// loginFile is the stored form of the logins.
type loginFile struct {
	Version   int              `json:"version"`
	Default   string           `json:"default,omitempty"` // the newest
	Providers map[string]Login `json:"providers"`
}

func loginPath(cfg *config.Config) string { return filepath.Join(cfg.StateDir, "logins.json") }

func readLogins(cfg *config.Config) (file loginFile, err error) {
	text, err := os.ReadFile(loginPath(cfg))
	if textfile.Missing(err) {
		return file, nil
	}
	if err != nil {
		return file, err
	}
	if json.Unmarshal(text, &file) != nil || file.Version != loginVersion { // the parser's own message could quote a key
		return file, fmt.Errorf("%s is damaged, or from another version of rein: delete it, then run rein login again", loginPath(cfg))
	}
	return file, nil
}

// SavedKeys returns the keys that rein login has saved to a file, so that they
// can be taken out of text. Those in the system keyring are not among them.
func SavedKeys(cfg *config.Config) (keys []string) {
	file, _ := readLogins(cfg) // whoever logs in with the file reports its faults
	for _, login := range file.Providers {
		if login.Key != "" {
			keys = append(keys, login.Key)
		}
	}
	return keys
}

// changeLogins applies change to the file as it is now, under a lock.
func (s *Set) changeLogins(change func(*loginFile)) (err error) {
	if err := os.MkdirAll(s.cfg.StateDir, 0o700); err != nil {
		return err
	}
	lock := flock.New(loginPath(s.cfg) + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if s.logins, err = readLogins(s.cfg); err != nil {
		return err
	}
	if s.logins.Version = loginVersion; s.logins.Providers == nil {
		s.logins.Providers = map[string]Login{}
	}
	change(&s.logins)
	return config.WritePrivate(loginPath(s.cfg), jsonx.Line(s.logins))
}

// Address returns where p is served unless a login says otherwise.
func (s *Set) Address(p *Provider) string {
	u, err := url.Parse(s.fromEnvironment(p).url)
	if err != nil {
		return ""
	}
	u.User, u.RawQuery = nil, "" // which may hold keys
	return u.String()
}

// LogIn tests a login with one request and, if that works, stores it and makes
// its provider the usual one. It returns what the user should be told.
func (s *Set) LogIn(ctx context.Context, p *Provider, login Login) (string, error) {
	a := s.fromEnvironment(p)
	if login.BaseURL = cmp.Or(login.BaseURL, a.url); p.Local {
		login.BaseURL = localURL(login.BaseURL, "", p.BaseURL)
	}
	if p.Model == "" { // the advice for such a server names a model as provider/id
		login.Model = strings.TrimPrefix(login.Model, p.Name+"/")
	}
	a.use(p, login)
	a.keyName, a.urlName, a.loggedIn = "what you entered", "the address", false
	m, err := s.open(ctx, p, a, login.Model)
	if err == nil {
		err = m.Test(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("nothing was stored: %w", err)
	}
	if p.Model == "" { // else the preset's choice stays open to change
		login.Model = m.known.ID
	}
	told := m.Name + " works, and is now the default."
	if login.Key != "" && s.keyring(p.Name, login.BaseURL).set(ctx, login.Key) {
		login.Key, login.InKeyring, told = "", true, told+" The key is in the system keyring."
	} else if login.Key != "" {
		told += " The key is in " + loginPath(s.cfg) + ", which only you can read."
	}
	old := s.logins.Providers[p.Name]
	if err := s.changeLogins(func(f *loginFile) { f.Default, f.Providers[p.Name] = p.Name, login }); err != nil {
		return "", err
	}
	if old.InKeyring && (old.BaseURL != login.BaseURL || !login.InKeyring) {
		if err := s.keyring(p.Name, old.BaseURL).remove(ctx); err != nil {
			told += "\nThe key that it replaces is still in the system keyring."
		}
	}
	if now := s.access(p); !now.loggedIn {
		told += fmt.Sprintf("\nBut %s and %s come first, as they are set now.", now.keyName, now.urlName)
	}
	if chosen, _ := s.Chosen(""); chosen != "" { // a fault in the setting is for the next run to report
		told += fmt.Sprintf("\nBut your settings or variables choose the model %s. Change that, or add: --model %s", chosen, p.Name)
	}
	return told, nil
}

// LogOut forgets the login for a provider, with its key.
func (s *Set) LogOut(ctx context.Context, name string) error {
	login, ok := s.logins.Providers[name]
	if !ok {
		return fmt.Errorf("there is no login for %q. rein doctor shows where the key in use comes from", name)
	}
	if login.InKeyring {
		if err := s.keyring(name, login.BaseURL).remove(ctx); err != nil {
			return fmt.Errorf("the key cannot be removed from the system keyring: %w", err)
		}
	}
	return s.changeLogins(func(f *loginFile) {
		if delete(f.Providers, name); f.Default == name {
			f.Default = ""
		}
	})
}
