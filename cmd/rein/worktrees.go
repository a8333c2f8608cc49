package main

import "github.com/spf13/cobra"

func worktreeCommands() []*cobra.Command { return nil }
