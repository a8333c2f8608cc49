// Package acp has the Agent Client Protocol's own TypeScript client drive rein.
package acp

import (
	"testing"

	"rein/scripts/interop.d/agentsdk/puppet"
)

func TestTypeScriptClient(t *testing.T) { puppet.Run(t, puppet.Installed("acp"), "node", "editor.mjs") }
