package permission

import (
	"cmp"
	"fmt"

	"rein/agent"
	"rein/internal/cmdline"
	"rein/internal/config"
	"rein/internal/workspace"
)

// bounds are the settings that forbid more than a mode does. Any file can set
// one, and none can lift it.
type bounds struct {
	// managedRules and managedHosts leave it to the administrator to allow calls, and hosts.
	managedRules, managedHosts bool
	// keepsReads and keepsWrites hold the file tools to the writable folders.
	keepsReads, keepsWrites bool
	keepsCommands           bool // in the sandbox
	commandsAsk             bool // also in the sandbox
	listedHosts             bool // no question can open another
	noQuestions             bool
	noAuto                  bool // so no run starts in [Sandbox] unless it is named
}

func readBounds(cfg *config.Config) (b bounds, err error) {
	says := func(from *config.Config, key string, value bool) bool {
		said, failure := config.Says(from, key, value)
		err = cmp.Or(err, failure)
		return said
	}
	managed := cfg.Managed()
	b.managedRules, err = config.Says(managed, "allowManagedPermissionRulesOnly", true)
	b.managedHosts = says(managed, "sandbox.network.allowManagedDomainsOnly", true)
	b.keepsReads = says(cfg, "permissions.blockReadsOutsideWorkingDirectories", true)
	b.keepsWrites = says(cfg, "permissions.blockWritesOutsideWorkingDirectories", true)
	b.keepsCommands = says(cfg, "sandbox.allowUnsandboxedCommands", false)
	b.commandsAsk = says(cfg, "sandbox.autoAllowBashIfSandboxed", false)
	b.listedHosts = says(cfg, "sandbox.network.strictAllowlist", true) || b.managedHosts
	b.noQuestions = says(cfg, "permissions.denyInsteadOfPrompting", true)
	atTop, topErr := config.Says(cfg, "disableAutoMode", "disable")
	within, withinErr := config.Says(cfg, "permissions.disableAutoMode", "disable")
	b.noAuto = atTop || within
	return b, cmp.Or(err, topErr, withinErr)
}

// admits reports whether an allow rule counts that is not the administrator's.
func (b bounds) admits(r *rule) bool {
	switch r.tool {
	case netTool:
		return !b.managedHosts
	case fetchTool:
		return !b.managedHosts && !b.managedRules
	default:
		return !b.managedRules
	}
}

// isOutside reports whether a place is neither in a writable folder nor the session's own.
func (g *Gate) isOutside(p place) bool {
	if workspace.WithinAny(g.ws.Boundary.Writable, p.real) {
		return false
	}
	temp, err := g.ws.Temp()
	return err != nil || !workspace.Within(temp, p.real)
}

// keepInside applies the bounds on what a file tool reads and writes.
func (j *judge) keepInside() {
	refuse := func(p place, setting string) {
		j.add(finding{verdict: agent.Deny, why: fmt.Sprintf("%s is outside the working directories, and permissions.%s is set", j.show(p), setting)})
	}
	for _, path := range j.effects.Reads {
		if j.gate.keepsReads && j.readsOutside(locate(path)) {
			refuse(locate(path), "blockReadsOutsideWorkingDirectories")
		}
	}
	for _, path := range j.effects.Writes {
		if j.gate.keepsWrites && j.gate.isOutside(locate(path)) {
			refuse(locate(path), "blockWritesOutsideWorkingDirectories")
		}
	}
}

func (j *judge) readsOutside(p place) bool {
	return !workspace.WithinAny(j.gate.ws.Boundary.Readable, p.real) && j.gate.isOutside(p)
}

// keepNamedInside asks about a file that a command names, where a file tool could not read it.
func (j *judge) keepNamedInside(f cmdline.File) {
	if !j.gate.keepsReads || f.Access.Writes() {
		return
	}
	for _, p := range j.places(f) {
		if j.readsOutside(p) {
			j.add(finding{verdict: agent.Ask, why: j.show(p) + " is outside the working directories", firm: true})
		}
	}
}
