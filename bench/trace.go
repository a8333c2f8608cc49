//go:build linux

package main

var traceCases []benchCase
