package main

import (
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
)

// spreadLists repeats a list flag before each further value, so that
// --disallowedTools A B means what it does in Claude Code. Read as part of the
// prompt, B would silently deny nothing.
func spreadLists(flags *pflag.FlagSet, args []string) (spread []string) {
	var list *pflag.Flag // the one just before
	prompted := false
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return append(spread, args[i:]...)
		case strings.HasPrefix(arg, "-") && arg != "-":
			name, _, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
			flag := flags.Lookup(name)
			if len(name) == 1 {
				flag = flags.ShorthandLookup(name)
			}
			spread, list = append(spread, arg), nil
			if flag != nil && flag.NoOptDefVal == "" && !joined && i+1 < len(args) {
				i++
				if spread = append(spread, args[i]); flag.Value.Type() == "stringArray" {
					list = flag
				}
			}
		case list != nil && (prompted || fitsList(list.Name, arg)):
			spread = append(spread, "--"+list.Name+"="+arg)
		default:
			spread, list, prompted = append(spread, arg), nil, true
		}
	}
	return spread
}

// fitsList tells a further value of a list from a prompt that follows it.
func fitsList(flag, word string) bool {
	if flag == "add-dir" {
		info, err := os.Stat(word)
		return err == nil && info.IsDir()
	}
	tool, _, hasPattern := strings.Cut(word, "(")
	isName := tool != "" && !slices.ContainsFunc([]rune(tool), func(r rune) bool { return r > unicode.MaxASCII || unicode.IsSpace(r) })
	return isName && (unicode.IsUpper(rune(tool[0])) || strings.HasPrefix(tool, "mcp__")) && (!hasPattern || strings.HasSuffix(word, ")"))
}

// nameList is a flag of names between commas or spaces. It may be empty, which
// is not the same as absent, or nil.
type nameList struct{ names *[]string }

func (l nameList) Set(value string) error {
	if value == "default" {
		*l.names = nil
		return nil
	}
	*l.names = append(append([]string{}, *l.names...), strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
	return nil
}

func (l nameList) String() string { return strings.Join(*l.names, ",") }

// Type has [spreadLists] take it for a list.
func (nameList) Type() string { return "stringArray" }
