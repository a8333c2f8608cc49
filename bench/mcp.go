//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"rein/internal/jsonx"
	"rein/llm/llmtest"
)

var mcpCases = []benchCase{{"mcp", manyServers}}

// mcpServer is in bash, so that little of the time is the servers' own. Its argument is a file of tools.
const mcpServer = `while read -r line; do
	[[ $line =~ \"id\":([0-9]+) ]] || continue
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}' ;;
	*tools/list*) result=$(<"$0") ;;
	*) result='{"content":[{"type":"text","text":"answered"}]}' ;;
	esac
	printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${BASH_REMATCH[1]}" "$result"
done`

const toolsEach = 25

// mcpServers returns the entries of n servers.
func (r *rig) mcpServers(n int) args {
	servers := args{}
	for i := range n {
		var tools []args
		for j := range toolsEach {
			field := args{"type": "string", "description": "Which of the records it is about."}
			tools = append(tools, args{
				"name": fmt.Sprintf("operation_%d", j), "description": fmt.Sprintf("Handles topic%dx%d. ", i, j) + strings.Repeat("It says how it is used. ", 12),
				"inputSchema": args{"type": "object", "properties": args{"id": field, "owner": field, "query": field, "label": field}},
			})
		}
		name := fmt.Sprintf("service-%d", i)
		r.put("../"+name, string(jsonx.Encode(args{"tools": tools})))
		servers[name] = args{"command": "bash", "args": []string{"-c", mcpServer, filepath.Join(r.home, name)}}
	}
	return servers
}

func manyServers(r *rig) {
	flags := []string{"--mcp-config", string(jsonx.Encode(args{"mcpServers": r.mcpServers(20)})), "--allowedTools", "mcp__service-7"}

	bare := len(r.run(llmtest.Steps()).last.Body)
	r.report("20 servers, 500 tools: bytes added", len(r.run(llmtest.Steps(), flags...).last.Body)-bare)
	first, _, _ := r.starts()
	r.report("no server: start to first request", first)
	first, wall, _ := r.starts(flags...)
	r.report("20 servers: start to first request", first)
	r.report("20 servers: one question, start to exit", wall)

	const each = 21
	var replies []llmtest.Reply
	for i := range each {
		replies = append(replies, use("ToolSearch", args{"query": fmt.Sprintf("topic7x%d. records", i)}), use(fmt.Sprint("mcp__service-7__operation_", i), args{"id": "a"}))
	}
	res := r.run(llmtest.Steps(replies...), flags...)
	r.expect(res.last.Has("Handles topic7x20.") && res.last.Result() == "answered", "each tool to be found and called")
	var searches, calls []time.Duration
	for i := range each {
		searches, calls = append(searches, res.gaps[2*i+1]), append(calls, res.gaps[2*i+2])
	}
	r.report("a search that waits for all 20 to start", searches[0])
	r.report("a later search of 500 tools", median(searches[1:]))
	r.report("a call", median(calls))
	r.report("peak", res.peakMB)
}
