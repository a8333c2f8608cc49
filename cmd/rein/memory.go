package main

import "github.com/spf13/cobra"

func memoryCommands() []*cobra.Command { return nil }
