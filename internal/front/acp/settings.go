package acp

import (
	"cmp"
	"slices"
	"strings"

	"rein"
	"rein/internal/guard/permission"
	"rein/internal/handle"
	"rein/internal/provider"
	"rein/llm"
	"rein/session"
)

// settings are what the editor's menus show.
type settings struct {
	model  string // its name
	told   choices
	bypass bool // it is on offer
	named  bool // the model was named for this session, which outranks the log
	models []handle.ModelChoice
}

type choices struct{ mode, model, effort string }

// usualEffort leaves the effort to the model.
const usualEffort = "default"

func newSettings(a *rein.Agent, o rein.Options) settings {
	s := settings{named: o.Model != "", bypass: a.PermissionMode() == string(permission.Bypass)}
	if model, ok := a.Model().(*provider.Model); ok {
		s.model = model.Name
	}
	return s
}

func (t *thread) observeSettings(r *session.Record) {
	if name, ok := provider.Used(r); ok && (!t.past || !t.named) {
		t.model = name
	}
}

func (t *thread) current() choices {
	return choices{t.agent.PermissionMode(), t.model, cmp.Or(t.agent.Effort(), usualEffort)}
}

// reportSettings tells the editor of a change that it did not ask for, such as the end of a plan.
func (t *thread) reportSettings() {
	now := t.current()
	if now.mode != t.told.mode {
		t.update("current_mode_update", object{"currentModeId": now.mode})
	}
	if now != t.told {
		t.update("config_option_update", object{"configOptions": t.options()})
	}
}

// choice is an entry of a menu.
type choice struct {
	Value       string `json:"value"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

func (t *thread) modeChoices() []choice {
	modes := []choice{
		{string(permission.Sandbox), "Sandbox", "Runs what can be taken back, and asks for the rest"},
		{string(permission.Default), "Ask", "Asks before edits and commands"},
		{string(permission.AcceptEdits), "Accept edits", "Edits freely, and asks before commands"},
		{string(permission.Plan), "Plan", "Only reads, then proposes a plan"},
		{string(permission.DontAsk), "Don't ask", "Refuses what no rule allows"},
	}
	if t.bypass {
		modes = append(modes, choice{string(permission.Bypass), "Bypass", "No sandbox and no questions"})
	}
	return modes
}

// modes is the menu of modes, for editors that do not read [thread.options].
func (t *thread) modes() object {
	var modes []object
	for _, m := range t.modeChoices() {
		modes = append(modes, object{"id": m.Value, "name": m.Name, "description": m.Description})
	}
	return object{"currentModeId": t.agent.PermissionMode(), "availableModes": modes}
}

// options returns the menus, which the caller must pass on.
func (t *thread) options() []object {
	t.told = t.current()
	var models, efforts []choice
	for _, m := range t.models {
		models = append(models, choice{m.Name, m.Name, m.About})
	}
	if !slices.ContainsFunc(models, func(c choice) bool { return c.Value == t.told.model }) {
		models = slices.Insert(models, 0, choice{Value: t.told.model, Name: t.told.model})
	}
	for _, effort := range slices.Concat([]string{usualEffort}, llm.Efforts) {
		efforts = append(efforts, choice{Value: effort, Name: effort})
	}
	menu := func(id, name, category, value string, options []choice) object {
		return object{"type": "select", "id": id, "name": name, "category": category, "currentValue": value, "options": options}
	}
	return []object{
		menu("mode", "Mode", "mode", t.told.mode, t.modeChoices()),
		menu("model", "Model", "model", t.told.model, models),
		menu("effort", "Effort", "thought_level", t.told.effort, efforts),
	}
}

func (t *thread) offerModels(models []handle.ModelChoice) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.models = models; len(models) > 0 {
		t.reportSettings()
		t.update("config_option_update", object{"configOptions": t.options()})
	}
}

func (t *thread) offerCommands() {
	var commands []object
	for _, c := range handle.Of(t.agent).Commands() {
		command := object{"name": c.Name, "description": c.Description}
		if c.Hint != "" {
			command["input"] = object{"hint": c.Hint}
		}
		commands = append(commands, command)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.update("available_commands_update", object{"availableCommands": commands})
}

func (t *thread) setMode(r request) error {
	if err := t.set("mode", r.Params.ModeID); err != nil {
		return err
	}
	t.server.respond(r, object{}, nil)
	return nil
}

func (t *thread) setOption(r request) error {
	value, _ := r.Params.Value.(string)
	if err := t.set(r.Params.ConfigID, value); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.server.respond(r, object{"configOptions": t.options()}, nil)
	return nil
}

func (t *thread) set(option, value string) (err error) {
	var model *provider.Model
	switch {
	case option == "mode":
		err = t.agent.SetPermissionMode(value)
	case option == "model" && value != "":
		model, err = handle.Of(t.agent).OpenModel(t.ctx, value)
	case option == "effort" && (value == usualEffort || slices.Contains(llm.Efforts, value)):
		t.agent.SetEffort(strings.TrimPrefix(value, usualEffort))
	default:
		return failure(invalidParams, "%.100q cannot be set to %.100q: the options are mode, model and effort", option, value)
	}
	if err != nil {
		return failure(invalidParams, "%v", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if model != nil {
		t.turns.SetModel(model)
		t.model = model.Name
	}
	t.reportSettings()
	return nil
}
