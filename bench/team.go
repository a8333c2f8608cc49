//go:build linux

package main

var teamCases []benchCase
