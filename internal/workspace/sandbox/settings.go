package sandbox

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"rein/internal/config"
)

// The values of sandbox.backend.
const (
	backendAuto       = "auto"
	backendNamespaces = "namespaces"
	backendLandlock   = "landlock"
	backendSeatbelt   = "seatbelt"
	backendNone       = "none"
)

// settings are what follows from those under the key "sandbox". The boundary
// has the paths, and the permission gate the hosts.
type settings struct {
	// backends are to be tried in turn. If there is none, noBackend says why.
	backends  []string
	noBackend error
	off       bool // by [Options.Off], and nothing insists
	required  bool // nothing runs without it

	passEnv, denyEnv []string
}

func readSettings(cfg *config.Config, off bool) (s settings, err error) {
	var said *bool
	backend := backendAuto
	required, errRequired := config.Says(cfg, "sandbox.failIfUnavailable", true)
	closed, errClosed := config.Says(cfg, "sandbox.allowUnsandboxedCommands", false)
	c, errLock := cfg.ManagedIf("sandbox.failIfUnavailable") // nobody else switches off what the administrator requires
	err = errors.Join(errRequired, errClosed, errLock, c.Get("sandbox.enabled", &said), cfg.Get("sandbox.backend", &backend), s.readVariables(cfg))
	if err != nil {
		return s, err
	}
	enabled := said == nil || *said
	insist := enabled && (said != nil || required || closed)
	s.off, s.required = off && !insist, required && enabled
	known := []string{backendAuto, backendNamespaces, backendLandlock, backendSeatbelt, backendNone}
	switch backend = strings.ToLower(strings.TrimSpace(backend)); {
	case !slices.Contains(known, backend):
		return s, fmt.Errorf("sandbox.backend in the settings is %q: it must be one of %s", backend, strings.Join(known, ", "))
	case s.off || !enabled || backend == backendNone:
		s.noBackend = errors.New("it is switched off in the settings")
	case runtime.GOOS != "linux" && runtime.GOOS != "darwin":
		s.noBackend = errors.New("rein has none for " + runtime.GOOS)
	case backend != backendAuto:
		s.backends = []string{backend}
	case runtime.GOOS == "darwin":
		s.backends = []string{backendSeatbelt}
	default:
		s.backends = []string{backendNamespaces, backendLandlock}
	}
	return s, nil
}

func (s *settings) readVariables(cfg *config.Config) (err error) {
	for _, l := range cfg.Layers {
		var variables []struct{ Name string }
		if err := l.Get("sandbox.credentials.envVars", &variables); err != nil {
			return err
		}
		for _, v := range variables {
			s.denyEnv = append(s.denyEnv, strings.TrimSpace(v.Name))
		}
	}
	s.passEnv, err = cfg.List("sandbox.passEnv")
	for _, pattern := range s.passEnv {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("sandbox.passEnv in the settings has %q: give a variable's name, in which * stands for any text", pattern)
		}
	}
	return err
}
