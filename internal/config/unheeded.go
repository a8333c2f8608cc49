package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// unheededKeys restrict what Claude Code does, and rein does not carry them
// out. Whoever set one counts on it, so it is not passed over in silence.
const unheededKeys = `agent allowedProviders availableModels deniedModels disableSideloadFlags forceLoginMethod forceLoginOrgUUID
	lockedEffortLevel maxEffortLevel policyHelper strictPluginOnlyCustomization
	sandbox.filesystem.ask sandbox.filesystem.deny sandbox.network.ask sandbox.network.deny`

func (c *Config) noteUnheeded(l Layer) {
	for key := range strings.FieldsSeq(unheededKeys) {
		var value json.RawMessage
		_ = l.Get(key, &value) // whoever reads its neighbours reports their faults
		if !slices.Contains([]string{"", "null", "false"}, string(value)) {
			c.Unheeded = append(c.Unheeded, fmt.Sprintf("%s: %s restricts Claude Code, and has no effect on rein.", l.Path, key))
		}
	}
}

// noteUnheededVariables names those that keep Claude Code's requests at one cloud.
func (c *Config) noteUnheededVariables() {
	for _, name := range []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"} {
		if !slices.Contains([]string{"", "0", "false"}, c.Getenv(name)) {
			c.Unheeded = append(c.Unheeded, name+" has no effect on rein, whose requests go to the provider of its model.")
		}
	}
}
