package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"rein"
	"rein/internal/front/tui/text"
	"rein/internal/front/tui/transcript"
)

// mcpWait is how long a list waits for servers that are starting.
const mcpWait = 5 * time.Second

func mcpServers(ctx context.Context, a *rein.Agent) []rein.MCPServer {
	ctx, cancel := context.WithTimeout(ctx, mcpWait)
	defer cancel()
	return a.MCPServers(ctx)
}

// mcp lists the servers, or the tools and the prompts of one, which it may restart first.
func (u *ui) mcp(args string) {
	a, life := u.agent, u.life
	name, restart := strings.CutPrefix(args, "restart ")
	name = strings.TrimSpace(name)
	u.background(func() func() {
		var err error
		if restart {
			err = a.RestartMCPServer(life, name)
		}
		servers := slices.DeleteFunc(mcpServers(life, a), func(s rein.MCPServer) bool { return name != "" && s.Name != name })
		return func() {
			switch {
			case u.report(err):
			case len(servers) > 0:
				u.transcript.Add(serverList(servers, name != ""))
			case name != "":
				u.report(fmt.Errorf("there is no MCP server %q. Write /mcp, /mcp NAME or /mcp restart NAME", name))
			default:
				u.say("There are no MCP servers. rein mcp add adds one.")
			}
		}
	})
}

func serverList(servers []rein.MCPServer, full bool) transcript.Block {
	marks := map[string]text.Span{"connected": text.Good.Of("● "), "pending": text.Warn.Of("○ ")}
	return func(width int, expanded bool) (lines []text.Line) {
		for _, s := range servers {
			facts := "  " + s.State + " · " + cmp.Or(s.Problem, count(len(s.Tools), "tool")+" · "+count(len(s.Prompts), "prompt"))
			lines = append(lines, transcript.Marked(width, cmp.Or(marks[s.State], text.Bad.Of("✗ ")), text.Bold.Of(s.Name), text.Dim.Of(facts))...)
			if full || expanded {
				names := append([]string{s.Target + ", from " + s.Source}, s.Tools...)
				for _, p := range s.Prompts {
					names = append(names, "/"+p.Name+" "+p.Hint)
				}
				lines = append(lines, transcript.Printed(strings.Join(names, "\n"))(width, true)...)
			}
		}
		return lines
	}
}
