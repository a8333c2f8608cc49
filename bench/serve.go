//go:build linux

package main

var serveCases []benchCase
