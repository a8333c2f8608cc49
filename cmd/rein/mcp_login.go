package main

import (
	"bufio"
	"context"
	"os/exec"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/config"
	"rein/internal/tool/mcp"
)

func mcpLoginCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "login NAME", Short: "Log in to a server, in your browser"}
	noBrowser := cmd.Flags().Bool("no-browser", false, "only print the page to open")
	return mcpOnServer(cmd, "Logged in to", func(cfg *config.Config, servers *mcp.Servers, name string) error {
		return servers.Login(cmd.Context(), name, func(page string, finish func(string)) {
			cmd.PrintErrln("Open this page to log in:\n" + clip.Inert(page) + "\nIf your browser is on another machine, paste here the address that it ends on.")
			if !*noBrowser {
				go openBrowser(cfg, page)
			}
			go func() {
				for lines := bufio.NewScanner(cmd.InOrStdin()); lines.Scan(); {
					finish(strings.TrimSpace(lines.Text()))
				}
			}()
		})
	})
}

func mcpLogoutCommand() *cobra.Command {
	return mcpOnServer(&cobra.Command{Use: "logout NAME", Short: "Forget the login to a server"}, "Logged out of",
		func(_ *config.Config, servers *mcp.Servers, name string) error { return servers.Logout(name) })
}

// mcpOnServer makes cmd do something to the server that its argument names.
func mcpOnServer(cmd *cobra.Command, done string, do func(*config.Config, *mcp.Servers, string) error) *cobra.Command {
	o := mcp.Options{Denied: func(string) bool { return false }, Restrict: func(agent.Verdict, string, string) error { return nil }} // no tool is called
	mcpConfigFlag(cmd, &o.Config)
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = act(func(a action, args []string) error {
		servers, err := mcp.Open(a.cfg, a.cfg.Workspace(), o)
		if err != nil {
			return err
		}
		defer servers.Close()
		if err := do(a.cfg, servers, args[0]); err != nil {
			return err
		}
		a.say("%s %s.", done, args[0])
		return nil
	})
	return cmd
}

// openBrowser starts the user's browser, which may outlive rein. If it cannot, the page has been printed.
func openBrowser(cfg *config.Config, page string) {
	args := []string{"xdg-open"}
	switch chosen := cfg.Getenv("BROWSER"); {
	case chosen != "":
		args = []string{chosen}
	case runtime.GOOS == "darwin":
		args = []string{"open"}
	case runtime.GOOS == "windows":
		args = []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	browser := exec.CommandContext(context.Background(), args[0], append(args[1:], page)...)
	browser.Env = cfg.Workspace().Env
	_ = browser.Run()
}
