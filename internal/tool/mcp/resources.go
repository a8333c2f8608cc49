package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"rein/agent"
	"rein/internal/clip"
)

const (
	listTool = "ListMcpResourcesTool"
	readTool = "ReadMcpResourceTool"
)

type listInput struct {
	Server string `json:"server,omitempty" jsonschema:"default: all"`
}

type readInput struct {
	Server string `json:"server"`
	URI    string `json:"uri"`
}

func (v *view) newResourceTools() []*agent.Tool {
	list := agent.NewTool(listTool, "Lists the resources, such as documents and data, that MCP servers offer.",
		func(in listInput) agent.Effects { return agent.Effects{ReadOnly: true, Subject: in.Server} }, v.listResources)
	read := agent.NewTool(readTool, "Reads one of an MCP server's resources.", v.readEffects, v.readResource)
	list.Deferred, read.Deferred = true, true
	return []*agent.Tool{list, read}
}

func (v *view) listResources(ctx context.Context, call *agent.Call, in listInput) (agent.Result, error) {
	servers := v.all()
	if in.Server != "" {
		s, err := v.named(in.Server)
		if err != nil {
			return agent.Result{}, err
		}
		servers = []*server{s}
	} else {
		v.settle(ctx)
	}
	r := servers[0].newRendering(call.Agent)
	for _, s := range servers {
		if _, problem := s.state(); in.Server == "" && s.known() == noCatalog {
			r.say(s.absence(problem))
		} else if lines, err := s.resources(ctx, call); err != nil {
			r.say(err.Error())
		} else if len(lines) > 0 {
			r.say(s.key + ":\n" + strings.Join(lines, "\n"))
		}
	}
	if len(r.texts) == 0 {
		r.say("There are no resources.")
	}
	return agent.Result{Content: r.finish(call.Room)}, ctx.Err()
}

// resources returns a line for each resource and each template, as they are now.
func (s *server) resources(ctx context.Context, call *agent.Call) ([]string, error) {
	return request(ctx, s, useFor(call), func(ctx context.Context, session *sdk.ClientSession) (lines []string, _ error) {
		if !s.known().resources {
			return nil, nil
		}
		resources, err := collect(session.Resources(ctx, nil))
		if err != nil {
			return nil, err
		}
		for _, r := range resources {
			s.offer(r.URI)
			lines = append(lines, describeResource(r.URI, r.Name, r.MIMEType, r.Description))
		}
		templates, _ := collect(session.ResourceTemplates(ctx, nil)) // servers that have none refuse in many ways
		for _, t := range templates {
			lines = append(lines, describeResource(t.URITemplate, t.Name, t.MIMEType, "(a template) "+t.Description))
		}
		return lines, nil
	})
}

func describeResource(uri, name, mediaType, description string) string {
	return strings.TrimSpace(uri + " " + quoted(clip.Line(fmt.Sprint(name, " ", mediaType, " ", description), 300)))
}

// offer notes a URI that the server itself has named.
func (s *server) offer(uri string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.offered == nil || len(s.offered) > 2*maxListed {
		s.offered = map[string]bool{}
	}
	s.offered[uri] = true
}

// readEffects counts a read as harmless only if the server has named the URI.
// One of the model's making could carry data out, or mean anything to the server.
func (v *view) readEffects(in readInput) agent.Effects {
	s, err := v.named(in.Server)
	if err != nil {
		return agent.Effects{ReadOnly: true} // it will only fail
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return agent.Effects{ReadOnly: s.offered[in.URI], Subject: s.key + " " + in.URI}
}

// lookUpResource looks for the URI of a read in the server's list, before the read is judged.
func (v *view) lookUpResource(ctx context.Context, call *agent.Call) {
	var in readInput
	_ = json.Unmarshal(call.Input, &in) // checked against the schema already
	if s, err := v.named(in.Server); err == nil {
		_, _ = s.resources(ctx, call) // the read will meet the same failure
		call.Effects = v.readEffects(in)
	}
}

func (v *view) readResource(ctx context.Context, call *agent.Call, in readInput) (agent.Result, error) {
	s, err := v.named(in.Server)
	if err != nil {
		return agent.Result{}, err
	}
	reply, err := request(ctx, s, useFor(call), func(ctx context.Context, session *sdk.ClientSession) (*sdk.ReadResourceResult, error) {
		return session.ReadResource(ctx, &sdk.ReadResourceParams{URI: in.URI})
	})
	if err != nil {
		return agent.Result{}, err
	}
	r := s.newRendering(call.Agent)
	for _, contents := range reply.Contents {
		r.addResource(contents, len(reply.Contents) > 1)
	}
	return agent.Result{Content: r.finish(call.Room)}, nil
}
