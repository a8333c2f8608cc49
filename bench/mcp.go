//go:build linux

package main

var mcpCases []benchCase
