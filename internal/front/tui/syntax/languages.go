package syntax

import "rein/internal/front/tui/text"

// language is what the highlighter knows of one. Lists are words between spaces.
type language struct {
	names    string // as after a fence, and as files end
	comment  string // starts one that ends with the line
	long     []pair // comments and strings that may go on over lines
	keywords string

	apostrophes bool // ' also stands alone, so it quotes one character at most
	keys        bool // it is data, with names before : or =
	anyCase     bool
	patch       bool // a line's first character says all
}

type pair struct {
	open, close string
	style       text.Style
}

var (
	slashStar = []pair{{"/*", "*/", text.Dim}}
	backtick  = []pair{{"/*", "*/", text.Dim}, {"`", "`", text.Good}}
	triple    = []pair{{"/*", "*/", text.Dim}, {`"""`, `"""`, text.Good}}
	docstring = []pair{{`"""`, `"""`, text.Good}, {"'''", "'''", text.Good}}
)

const (
	flow    = "if else for while do switch case default break continue return "
	objects = flow + "class interface enum new this super try catch finally throw import public private protected static abstract void "
)

var languages = []language{
	{names: "go golang", comment: "//", long: backtick,
		keywords: "break case chan const continue default defer else fallthrough for func go goto if import interface map package range return select struct switch type var"},
	{names: "python py python3 pyi bzl", comment: "#", long: docstring,
		keywords: "and as assert async await break case class continue def del elif else except finally for from global if import in is lambda match nonlocal not or pass raise return try while with yield"},
	{names: "javascript js jsx mjs cjs typescript ts tsx mts", comment: "//", long: backtick,
		keywords: objects + "as async await const declare delete export extends from function implements in instanceof let of readonly type typeof var yield"},
	{names: "rust rs", comment: "//", long: slashStar, apostrophes: true,
		keywords: "as async await break const continue crate dyn else enum extern fn for if impl in let loop match mod move mut pub ref return self Self static struct super trait type unsafe use where while"},
	{names: "c h cpp c++ cc cxx hpp objc cu", comment: "//", long: slashStar, apostrophes: true,
		keywords: objects + "auto bool char const constexpr define delete double endif extern float goto ifdef ifndef include inline int long namespace nullptr short sizeof struct template typedef typename union unsigned using virtual"},
	{names: "java csharp cs c# dart groovy gradle", comment: "//", long: triple,
		keywords: objects + "async await bool boolean const double extends final foreach implements in instanceof int long namespace override package record string struct throws using var"},
	{names: "kotlin kt kts scala swift", comment: "//", long: triple,
		keywords: objects + "async await data def extends extension fun func guard in init is let match object override package protocol self struct suspend trait val var when"},
	{names: "zig", comment: "//", keywords: flow + "catch comptime const defer enum errdefer fn orelse pub struct test try union var"},
	{names: "php", comment: "//", long: slashStar, keywords: objects + "as const echo elseif extends fn foreach function implements match namespace use"},
	{names: "ruby rb gemfile elixir ex exs", comment: "#",
		keywords: "and begin case class def defmodule defp do else elsif end ensure fn if in module not or raise require rescue return self then unless until when while yield"},
	{names: "sh bash zsh shell fish console makefile make mk", comment: "#",
		keywords: "case do done elif else esac exit export fi for function if in local return set then until while"},
	{names: "dockerfile docker", comment: "#", keywords: "ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM LABEL RUN USER VOLUME WORKDIR"},
	{names: "lua", comment: "--", long: []pair{{"--[[", "]]", text.Dim}, {"[[", "]]", text.Good}},
		keywords: "and break do else elseif end for function if in local not or repeat return then until while"},
	{names: "haskell hs elm", comment: "--", long: []pair{{"{-", "-}", text.Dim}}, apostrophes: true,
		keywords: "case class data deriving do else if import in instance let module newtype of then type where"},
	{names: "sql sqlite mysql postgresql psql", comment: "--", long: slashStar, anyCase: true,
		keywords: "alter and as by case create delete distinct drop else end exists from group having in index inner insert into is join key left limit not on or order primary references select set table then union update values when where with"},
	{names: "proto protobuf", comment: "//", long: slashStar, keywords: "enum import message oneof option optional package repeated returns rpc service stream syntax"},
	{names: "json jsonc jsonl json5", comment: "//", keys: true},
	{names: "yaml yml toml ini conf env hcl tf terraform", comment: "#", long: docstring, keys: true},
	{names: "css scss less", long: slashStar, keys: true},
	{names: "html htm xml svg vue svelte", long: []pair{{"<!--", "-->", text.Dim}}, apostrophes: true},
	{names: "diff patch", patch: true},
}
