package main

import "github.com/spf13/cobra"

func traceCommands() []*cobra.Command { return nil }
