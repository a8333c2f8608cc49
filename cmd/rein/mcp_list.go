package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rein"
)

func mcpListCommand() *cobra.Command {
	return mcpReport(&cobra.Command{Use: "list", Short: "Connect to each server, and say how it is", Args: cobra.NoArgs})
}

func mcpGetCommand() *cobra.Command {
	return mcpReport(&cobra.Command{Use: "get NAME", Short: "Show a server's tools and prompts", Args: cobra.ExactArgs(1)})
}

// mcpReport makes cmd describe all servers or, in full, the one that its argument names.
func mcpReport(cmd *cobra.Command) *cobra.Command {
	var o rein.Options
	mcpConfigFlag(cmd, &o.MCPConfig)
	cmd.Flags().BoolVar(&o.Trust, "trust", false, "trust this folder's servers, for this once")
	asJSON := cmd.Flags().Bool("json", false, "print a JSON object for each")
	cmd.RunE = act(func(a action, args []string) error {
		servers, err := rein.CheckMCP(a.Context(), o, args...)
		if err != nil {
			return err
		}
		for _, s := range servers {
			if *asJSON {
				a.printJSON(s)
			} else {
				a.say("%s", describeMCPServer(s, len(args) > 0))
			}
		}
		if len(servers) == 0 {
			a.note("There are no MCP servers. rein mcp add adds one.")
		}
		if o.Trust || len(args) > 0 {
			return nil
		}
		if left := slices.DeleteFunc(a.cfg.Untrusted(), func(name string) bool { return !strings.Contains(name, "mcp") }); len(left) > 0 {
			a.note("Left out until you run rein trust: %s", strings.Join(left, "; "))
		}
		return nil
	})
	return cmd
}

func mcpConfigFlag(cmd *cobra.Command, given *[]string) {
	cmd.Flags().StringArrayVar(given, "mcp-config", nil, "a `file` or JSON object that names more servers")
}

func describeMCPServer(s rein.MCPServer, full bool) string {
	head := fmt.Sprintf("%s: %s, tools: %d, prompts: %d", s.Name, s.State, len(s.Tools), len(s.Prompts))
	if s.Problem != "" {
		head = fmt.Sprintf("%s: %s: %s", s.Name, s.State, s.Problem)
	}
	lines := []string{head, s.Target, "from " + s.Source}
	if s.Sandboxed {
		lines[1] += " (in the sandbox)"
	}
	if full {
		lines = append(lines, s.Tools...)
		for _, p := range s.Prompts {
			lines = append(lines, strings.TrimSpace("/"+p.Name+" "+p.Hint)+"  "+p.Description)
		}
	}
	return strings.Join(lines, "\n    ")
}
