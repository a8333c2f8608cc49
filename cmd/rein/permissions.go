package main

import "github.com/spf13/cobra"

func permissionsCommand() *cobra.Command { return &cobra.Command{Use: "permissions"} }
