package main

import "github.com/spf13/cobra"

func acpCommands() []*cobra.Command { return nil }
