//go:build linux

package main

var crewCases []benchCase
