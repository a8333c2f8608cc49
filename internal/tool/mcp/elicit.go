package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"rein/agent"
	"rein/internal/clip"
	"rein/internal/jsonx"
)

// The ways in which the user answers a server.
const (
	accept  = "accept"
	decline = "decline"
	dismiss = "cancel"
)

const maxFields = 50

// elicit puts a server's question to the user. It is for the request that
// brought it, which older revisions do not name: there, it is for the newest.
// With no request under way, or nobody to ask, nothing is agreed to.
func (s *server) elicit(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	named, _ := ctx.Value(useKey{}).(*use)
	u := s.findUse(func(u *use) bool { return named == nil || u == named })
	if u == nil || req.Params == nil {
		return &sdk.ElicitResult{Action: dismiss}, nil
	}
	if u.clock.Stop() {
		defer u.clock.Reset(s.callTimeout())
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(u.ctx, stop)()
	ask := func(q agent.Question) (agent.Answer, error) {
		q.CallID = u.callID
		return u.agent.Ask(ctx, q)
	}

	if form := string(jsonx.Encode(req.Params.RequestedSchema)); strings.Contains(form, `"$ref":`) || strings.Contains(form, `"$dynamicRef":`) {
		return nil, errors.New("a form cannot have references") // the SDK would follow a circle of them for ever
	}
	q := agent.Question{Title: "The MCP server " + s.key + " has a question for you", Detail: quoted(clip.Ends(req.Params.Message, 2000, "")),
		Choices: []agent.Choice{{Key: accept, Label: "Accept"}, {Key: decline, Label: "Decline"}}}
	if req.Params.Mode == "url" {
		if !isWebAddress(req.Params.URL) {
			return nil, errors.New("the URL is not a web address")
		}
		q.Detail += "\n\nIt wants you to open this page, which rein leaves to you:\n" + quoted(req.Params.URL)
	}
	answer, err := ask(q)
	switch {
	case slices.Contains(answer.Keys, decline):
		return &sdk.ElicitResult{Action: decline}, nil
	case !slices.Contains(answer.Keys, accept):
		return &sdk.ElicitResult{Action: dismiss}, err
	case req.Params.Mode == "url":
		return &sdk.ElicitResult{Action: accept}, nil
	default:
		return s.fillForm(req.Params.RequestedSchema, ask)
	}
}

// fillForm asks for one field after another, the required ones first.
func (s *server) fillForm(requested any, ask func(agent.Question) (agent.Answer, error)) (*sdk.ElicitResult, error) {
	var form jsonschema.Schema
	if err := json.Unmarshal(jsonx.Encode(requested), &form); err != nil || len(form.Properties) > maxFields {
		return nil, cmp.Or(err, fmt.Errorf("a form can have at most %d fields", maxFields))
	}
	content := map[string]any{}
	for _, name := range slices.Concat(form.Required, slices.Sorted(maps.Keys(form.Properties))) {
		if form.Properties[name] == nil {
			continue
		}
		f := field{form.Properties[name], name, slices.Contains(form.Required, name)}
		delete(form.Properties, name)
		for problem := ""; ; {
			q := f.question(problem)
			q.Detail = s.key
			answer, err := ask(q)
			if err != nil || len(answer.Keys) == 0 && answer.Text == "" {
				return &sdk.ElicitResult{Action: dismiss}, err
			}
			value, err := f.read(answer)
			if err == nil {
				if value != nil {
					content[name] = value
				}
				break
			}
			problem = err.Error()
		}
	}
	return &sdk.ElicitResult{Action: accept, Content: content}, nil
}

type field struct {
	*jsonschema.Schema
	name     string
	required bool
}

// usual is the key of the choice that takes a field's default, or leaves it out.
const usual = "usual"

type option struct {
	label string
	value any
}

func (f field) options() (options []option) {
	if f.Type == "boolean" {
		return []option{{"Yes", true}, {"No", false}}
	}
	one := cmp.Or(f.Items, f.Schema)
	labels, _ := one.Extra["enumNames"].([]any)
	for i, value := range one.Enum {
		if options = append(options, option{fmt.Sprint(value), value}); i < len(labels) {
			options[i].label = fmt.Sprint(labels[i])
		}
	}
	for _, titled := range slices.Concat(one.OneOf, one.AnyOf) {
		if titled != nil && titled.Const != nil {
			options = append(options, option{cmp.Or(titled.Title, fmt.Sprint(*titled.Const)), *titled.Const})
		}
	}
	return options
}

// question has the form of the model's own questions, which fronts let the user answer in words.
func (f field) question(problem string) agent.Question {
	title := strings.TrimSuffix(cmp.Or(f.Title, f.name)+": "+f.Description, ": ")
	if problem != "" {
		title = "(" + problem + ") " + title
	}
	q := agent.Question{Tool: "AskUserQuestion", Title: quoted(clip.Line(title, 500)), Many: f.Type == "array"}
	if f.Default != nil {
		q.Choices = append(q.Choices, agent.Choice{Key: usual, Label: "The default: " + quoted(clip.Line(string(f.Default), 200))})
	} else if !f.required {
		q.Choices = append(q.Choices, agent.Choice{Key: usual, Label: "Leave it out"})
	}
	for i, o := range f.options() {
		q.Choices = append(q.Choices, agent.Choice{Key: strconv.Itoa(i), Label: quoted(clip.Line(o.label, 200))})
	}
	return q
}

// read returns the value that an answer gives the field, which is nil for none.
func (f field) read(answer agent.Answer) (value any, err error) {
	var picked []any
	for i, o := range f.options() {
		if slices.Contains(answer.Keys, strconv.Itoa(i)) || strings.EqualFold(strings.TrimSpace(answer.Text), o.label) {
			picked = append(picked, o.value)
		}
	}
	switch {
	case len(picked) > 0 && f.Type == "array":
		value = picked
	case len(picked) > 0:
		value = picked[0]
	case answer.Text == "" && f.Default != nil:
		err = json.Unmarshal(f.Default, &value)
		return value, err
	case answer.Text == "" && !f.required:
		return value, nil
	case f.Type == "string":
		value = answer.Text
	case json.Unmarshal([]byte(answer.Text), &value) != nil:
		return nil, errors.New("that is no " + f.Type)
	default:
		if whole, err := strconv.ParseInt(strings.TrimSpace(answer.Text), 10, 64); err == nil {
			value = whole // a float would round a long one
		}
	}
	limits := jsonschema.Schema{Type: f.Type, Minimum: f.Minimum, Maximum: f.Maximum, MinLength: f.MinLength, MaxLength: f.MaxLength, MinItems: f.MinItems, MaxItems: f.MaxItems}
	resolved, err := limits.Resolve(nil)
	if err == nil && len(picked) == 0 && len(f.options()) > 0 {
		err = errors.New("pick one of the choices")
	}
	if err != nil {
		return nil, err
	}
	return value, resolved.Validate(value)
}
