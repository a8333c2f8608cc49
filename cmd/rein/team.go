package main

import "github.com/spf13/cobra"

func teamCommands() []*cobra.Command { return nil }
