package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"rein/internal/tool/mcp"
)

func mcpCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "mcp", Short: "Add, list and log in to MCP servers"}
	cmd.AddCommand(mcpAddCommand(), mcpAddJSONCommand(), mcpRemoveCommand(), mcpListCommand(), mcpGetCommand(), mcpLoginCommand(), mcpLogoutCommand())
	return cmd
}

const mcpScopes = "local (yours, in this project), project (in .mcp.json) or user (yours, everywhere)"

func mcpAddCommand() *cobra.Command {
	var e mcp.Entry
	var env, headers []string
	cmd := &cobra.Command{
		Use: "add [flags] NAME (URL | -- COMMAND [ARG...])", Short: "Add a server", Args: cobra.MinimumNArgs(2), DisableFlagsInUseLine: true,
		Example: `  rein mcp add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  rein mcp add --scope user tracker https://mcp.example.com/mcp`,
		RunE: act(func(a action, args []string) (err error) {
			isURL := strings.HasPrefix(args[1], "https://") || strings.HasPrefix(args[1], "http://")
			if e.Type = strings.ToLower(e.Type); e.Type == mcp.Stdio || e.Type == "" && !isURL {
				e.Command, e.Args = args[1], args[2:]
			} else {
				e.URL, e.Type = args[1], cmp.Or(e.Type, mcp.HTTP)
			}
			switch {
			case e.URL != "" && (len(args) > 2 || env != nil):
				return usageError{errors.New("a server at a URL takes neither arguments nor --env: use --header")}
			case e.URL == "" && (headers != nil || e.OAuth != mcp.OAuth{}):
				return usageError{errors.New("headers and OAuth are for a server at a URL: use --env")}
			}
			if e.Env, err = mcpPairs(env, "=", "--env NAME=value"); err != nil {
				return err
			}
			if e.Headers, err = mcpPairs(headers, ":", `--header "Name: value"`); err != nil {
				return err
			}
			return mcpAdd(a, args[0], e)
		}),
	}
	flags := cmd.Flags()
	flags.StringP("scope", "s", mcp.Local, mcpScopes)
	flags.StringVarP(&e.Type, "transport", "t", "", "stdio, http or sse (default: http for a URL, else stdio)")
	flags.StringArrayVarP(&env, "env", "e", nil, "a variable for the command, as `NAME=value`")
	flags.StringArrayVarP(&headers, "header", "H", nil, "a header for each request, as `\"Name: value\"`")
	flags.StringVar(&e.OAuth.ClientID, "client-id", "", "the `id` of an OAuth client that you have registered")
	flags.IntVar(&e.OAuth.CallbackPort, "callback-port", 0, "the `port` in that client's redirect address")
	return cmd
}

func mcpPairs(items []string, separator, form string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, item := range items {
		name, value, ok := strings.Cut(item, separator)
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, usageError{errors.New("write " + form)} // the item may be a key
		}
		if pairs[name] = value; separator == ":" {
			pairs[name] = strings.TrimSpace(value)
		}
	}
	return pairs, nil
}

func mcpAddJSONCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add-json NAME JSON", Short: "Add a server, given its entry", Args: cobra.ExactArgs(2),
		RunE: act(func(a action, args []string) error {
			var e mcp.Entry
			if err := json.Unmarshal([]byte(args[1]), &e); err != nil {
				return fmt.Errorf(`the entry must be JSON, such as {"command": "npx", "args": ["…"]}: %w`, err)
			}
			return mcpAdd(a, args[0], e)
		}),
	}
	cmd.Flags().StringP("scope", "s", mcp.Local, mcpScopes)
	return cmd
}

func mcpAdd(a action, name string, e mcp.Entry) error {
	path, err := mcp.Add(a.cfg, mcpScope(a), name, e)
	if err == nil {
		a.say("Added %s to %s", name, path)
	}
	return err
}

func mcpRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "remove NAME", Aliases: []string{"rm"}, Short: "Remove a server", Args: cobra.ExactArgs(1),
		RunE: act(func(a action, args []string) error {
			path, err := mcp.Remove(a.cfg, mcpScope(a), args[0])
			if err == nil {
				a.say("Removed %s from %s", args[0], path)
			}
			return err
		}),
	}
	cmd.Flags().StringP("scope", "s", "", mcpScopes)
	return cmd
}

func mcpScope(a action) string { return strings.ToLower(a.Flag("scope").Value.String()) }
