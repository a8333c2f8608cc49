package main

import "github.com/spf13/cobra"

func cronCommands() []*cobra.Command { return nil }
