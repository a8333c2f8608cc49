package main

import "github.com/spf13/cobra"

func taskCommands() []*cobra.Command { return nil }
