package main

import "github.com/spf13/cobra"

func providerCommands() []*cobra.Command { return nil }
