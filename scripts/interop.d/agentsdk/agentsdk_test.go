// Package agentsdk has the Claude Agent SDKs drive rein.
package agentsdk

import (
	"path/filepath"
	"testing"

	"rein/scripts/interop.d/agentsdk/puppet"
)

var installed = puppet.Installed("agentsdk")

func TestTypeScript(t *testing.T) { puppet.Run(t, installed, "node", "host.mjs") }

func TestPython(t *testing.T) {
	puppet.Run(t, installed, filepath.Join(installed, "venv", "bin", "python"), "host.py")
}
