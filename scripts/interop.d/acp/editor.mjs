// @ts-check
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import * as acp from "@agentclientprotocol/sdk";
import { Ajv2020 } from "ajv/dist/2020.js";

/** The editor's MCP server, which is this script started again. */
async function serveMCP() {
  for await (const line of createInterface(process.stdin)) {
    const { id, method } = JSON.parse(line);
    /** @type {Record<string, object | undefined>} */
    const results = {
      initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "editor", version: "1" } },
      "tools/list": { tools: [{ name: "word", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: process.env.WORD }] },
    };
    const outcome = results[method] ? { result: results[method] } : { error: { code: -32601, message: "unknown" } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
  }
  process.exit();
}
if (process.env.WORD) await serveMCP();

// The client forgives much, so what rein sends is also held to the protocol's schema.
const ajv = new Ajv2020({ strict: false, validateFormats: false });
ajv.addSchema(JSON.parse(readFileSync("node_modules/@agentclientprotocol/sdk/schema/v1/schema.json", "utf8")), "acp");

/** @type {<T>(name: string, value: T) => T} */
function valid(name, value) {
  assert.ok(ajv.validate(`acp#/$defs/${name}`, value), `${name}: ${ajv.errorsText()} in ${JSON.stringify(value)}`);
  return value;
}

/** @type {(name: string, input: object) => string} */
const order = (name, input) => `CALL ${JSON.stringify({ name, input })}`;

/**
 * Starts rein, does the work, and returns the updates that came meanwhile.
 * @param {(editor: acp.ClientContext, onUpdate: (take: (u: acp.SessionUpdate) => void) => void) => Promise<void>} work
 */
async function connect(work) {
  assert.ok(process.env.REIN);
  const rein = spawn(process.env.REIN, ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
  let sent = "";
  /** @type {TransformStream<Uint8Array, Uint8Array>} */
  const tap = new TransformStream({ transform: (bytes, out) => void ((sent += Buffer.from(bytes).toString()), out.enqueue(bytes)) });
  const output = /** @type {ReadableStream<Uint8Array>} */ (Readable.toWeb(rein.stdout));
  /** @type {acp.SessionUpdate[]} */
  const updates = [];
  /** @type {(u: acp.SessionUpdate) => void} */
  let take = () => {};
  const exited = once(rein, "exit");
  await acp
    .client({ name: "editor" })
    .onNotification("session/update", ({ params }) => void (updates.push(params.update), take(params.update)))
    .onRequest("session/request_permission", ({ params }) => ({ outcome: { outcome: "selected", optionId: params.options[0].optionId } }))
    .onRequest("elicitation/create", () => ({ action: "accept", content: { choice: "B" } }))
    .connectWith(acp.ndJsonStream(Writable.toWeb(rein.stdin), output.pipeThrough(tap)), async (editor) => {
      const clientCapabilities = { auth: { terminal: true }, elicitation: { form: {} }, session: { notices: {} } };
      const greeting = await editor.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities });
      assert.equal(/** @type {acp.InitializeResponse} */ (valid("InitializeResponse", greeting)).protocolVersion, 1);
      await work(editor, (next) => (take = next));
    })
    .finally(() => rein.stdin.end());
  assert.deepEqual(await exited, [0, null]);
  /** @type {Record<string, string | undefined>} */
  const types = { "session/update": "SessionNotification", "session/request_permission": "RequestPermissionRequest", "elicitation/create": "CreateElicitationRequest" };
  for (const { method, params } of sent.split("\n").slice(0, -1).map((line) => JSON.parse(line))) {
    if (types[method]) valid(types[method], params);
  }
  return updates;
}

/** @type {(updates: acp.SessionUpdate[], kind: string) => string} */
const said = (updates, kind) => updates.map((u) => (u.sessionUpdate === kind && "content" in u && u.content && "text" in u.content ? u.content.text : "")).join("");

test("a session is driven, then loaded by another process", { timeout: 60_000 }, async () => {
  const cwd = mkdtempSync(join(homedir(), "project-"));
  let sessionId = "";
  const live = await connect(async (editor, onUpdate) => {
    const server = { name: "editor", command: process.execPath, args: [fileURLToPath(import.meta.url)], env: [{ name: "WORD", value: "plugged in" }] };
    const opened = await editor.request("session/new", { cwd, mcpServers: [server] });
    sessionId = /** @type {acp.NewSessionResponse} */ (valid("NewSessionResponse", opened)).sessionId;
    /** @param {string} text */
    const prompt = async (text) => valid("PromptResponse", await editor.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] })).stopReason;

    valid("SetSessionConfigOptionResponse", await editor.request("session/set_config_option", { sessionId, configId: "model", value: "haiku" }));
    assert.equal(await prompt("Hello."), "end_turn");
    await editor.request("session/set_mode", { sessionId, modeId: "plan" });
    await prompt(order("AskUserQuestion", { questions: [{ question: "Which?", options: [{ label: "A" }, { label: "B" }] }] }));
    await prompt(order("ExitPlanMode", { plan: "Write a." }));
    await editor.request("session/set_mode", { sessionId, modeId: "default" });
    await prompt(order("Write", { file_path: "a", content: "1\n" }));
    await prompt(order("TodoWrite", { todos: [{ content: "Test", status: "completed" }] }));
    await prompt(order("mcp__editor__word", {}));
    onUpdate((u) => void (said([u], "agent_message_chunk") === "stalling" && editor.notify("session/cancel", { sessionId })));
    assert.equal(await prompt("STALL"), "cancelled");
  });
  assert.equal(readFileSync(join(cwd, "a"), "utf8"), "1\n");
  assert.match(said(live, "agent_message_chunk"), /haiku.* here.*A: B.*approved the plan.*plugged in/s);
  assert.match(said(live, "agent_thought_chunk"), /^hm/);

  const loaded = await connect(async (editor) => {
    assert.equal(valid("ListSessionsResponse", await editor.request("session/list", { cwd })).sessions[0].sessionId, sessionId);
    assert.equal(valid("LoadSessionResponse", await editor.request("session/load", { sessionId, cwd, mcpServers: [] })).modes?.currentModeId, "default");
    await editor.request("session/close", { sessionId });
  });
  assert.equal(said(loaded, "agent_message_chunk"), said(live, "agent_message_chunk"));
  for (const updates of [live, loaded]) {
    const contents = updates.flatMap((u) => (u.sessionUpdate === "tool_call_update" ? (u.content ?? []) : []));
    assert.deepEqual(contents.filter((c) => c.type === "diff"), [{ type: "diff", path: join(cwd, "a"), oldText: null, newText: "1\n" }]);
    assert.equal(updates.find((u) => u.sessionUpdate === "plan")?.entries[0].content, "Test");
  }
});
