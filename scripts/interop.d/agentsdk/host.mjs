// @ts-check
import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";

/** @import { Options, Query, SDKMessage, SDKUserMessage } from "@anthropic-ai/claude-agent-sdk" */

const pathToClaudeCodeExecutable = process.env.REIN;
assert.ok(pathToClaudeCodeExecutable);
const limit = { timeout: 60_000 };

/** @type {(name: string, input: object) => string} */
const order = (name, input) => `CALL ${JSON.stringify({ name, input })}`;
const project = () => mkdtempSync(join(homedir(), "project-"));

/**
 * Runs one prompt to the end of the process.
 * @param {string} prompt
 * @param {Options} options
 */
async function run(prompt, options) {
  /** @type {SDKMessage[]} */
  const messages = [];
  for await (const m of query({ prompt, options: { pathToClaudeCodeExecutable, cwd: project(), ...options } })) messages.push(m);
  const result = messages.findLast((m) => m.type === "result");
  assert.ok(result?.subtype === "success");
  return { messages, result };
}

/** @type {(q: Query, wanted: (m: SDKMessage) => boolean) => Promise<SDKMessage>} */
async function until(q, wanted) {
  for (;;) {
    const { value } = await q.next();
    assert.ok(value);
    if (wanted(value)) return value;
  }
}

test("partial messages, a system prompt, and resume", limit, async () => {
  const cwd = project();
  const sessionId = crypto.randomUUID();
  const { messages, result } = await run("Hello.", { cwd, sessionId, includePartialMessages: true, systemPrompt: "Be brief.", model: "sonnet", settingSources: [] });
  const pieces = messages.map((m) => (m.type === "stream_event" && m.event.type === "content_block_delta" && m.event.delta.type === "text_delta" ? m.event.delta.text : ""));
  assert.match(result.result, /sonnet.* here. Be brief./);
  assert.equal(pieces.join(""), result.result);
  const again = await run("Again.", { cwd, resume: sessionId });
  assert.deepEqual([again.result.session_id, again.result.result], [sessionId, result.result]);
});

test("a permission callback changes the input, and a hook sees the call", limit, async () => {
  const cwd = project();
  const { messages } = await run(order("Write", { file_path: "a", content: "1" }), {
    cwd,
    permissionMode: "default",
    canUseTool: async (_name, input) => ({ behavior: "allow", updatedInput: { ...input, file_path: "b" } }),
    hooks: { PostToolUse: [{ matcher: "Write", hooks: [async (_input, id) => ({ hookSpecificOutput: { hookEventName: "PostToolUse", additionalContext: `seen ${typeof id}` } })] }] },
  });
  assert.deepEqual([existsSync(join(cwd, "a")), readFileSync(join(cwd, "b"), "utf8")], [false, "1"]);
  assert.match(JSON.stringify(messages), /seen string/);
});

test("an in-process tool", limit, async () => {
  const add = tool("add", "Adds.", { a: z.number(), b: z.number() }, async ({ a, b }) => ({ content: [{ type: "text", text: `sum ${a + b}` }] }));
  const { result } = await run(order("mcp__calc__add", { a: 2, b: 3 }), {
    mcpServers: { calc: createSdkMcpServer({ name: "calc", tools: [add] }) },
    allowedTools: ["mcp__calc__add"],
    tools: [],
  });
  assert.match(result.result, /sum 5/);
});

test("structured output", limit, async () => {
  const schema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
  const { result } = await run(order("StructuredOutput", { n: 7 }), { outputFormat: { type: "json_schema", schema }, tools: [], persistSession: false });
  assert.deepEqual(result.structured_output, { n: 7 });
});

test("an agent in the background can ask after the first result", limit, async () => {
  const cwd = project();
  const errand = { description: "write", subagent_type: "scribe", run_in_background: true, prompt: order("Write", { file_path: "a", content: "1" }) };
  const firstResult = new EventTarget();
  const turnEnded = new Promise((resolve) => firstResult.addEventListener("seen", resolve));
  /** @type {Options} */
  const options = {
    pathToClaudeCodeExecutable,
    cwd,
    permissionMode: "default",
    agents: { scribe: { description: "Writes.", prompt: "You write." } },
    canUseTool: async (name) => {
      if (name === "Write") await turnEnded;
      return { behavior: "allow" };
    },
  };
  const origins = [];
  for await (const m of query({ prompt: order("Agent", errand), options })) {
    if (m.type !== "result") continue;
    origins.push(m.origin?.kind);
    firstResult.dispatchEvent(new Event("seen"));
  }
  assert.deepEqual([origins, readFileSync(join(cwd, "a"), "utf8")], [[undefined, "task-notification"], "1"]);
});

test("several turns, with an interrupt and a change of model and mode", limit, async () => {
  /** @type {TransformStream<SDKUserMessage, SDKUserMessage>} */
  const prompts = new TransformStream();
  const writer = prompts.writable.getWriter();
  /** @param {string} content */
  const say = (content) => writer.write({ type: "user", message: { role: "user", content }, parent_tool_use_id: null });
  const q = query({ prompt: prompts.readable, options: { pathToClaudeCodeExecutable, cwd: project(), includePartialMessages: true } });
  const result = async () => JSON.stringify(await until(q, (m) => m.type === "result"));

  assert.equal((await q.supportedCommands())[0].name, "compact");
  await say("STALL");
  await until(q, (m) => m.type === "stream_event");
  await q.interrupt();
  assert.match(await result(), /error_during_execution/);
  await q.setModel("haiku");
  await say("Who is there?");
  assert.match(await result(), /haiku\S* here/);
  await q.setPermissionMode("plan");
  await say(order("Write", { file_path: "a", content: "1" }));
  assert.match(await result(), /Not run/);
  await assert.rejects(q.rewindFiles(crypto.randomUUID()), /no user message/);
  assert.ok((await q.getContextUsage()).totalTokens > 0);
  await writer.close();
  for await (const m of q) assert.notEqual(m.type, "result");
});

test("what rein cannot hold to is refused", limit, async () => {
  await assert.rejects(run("Hello.", { managedSettings: { permissions: { deny: ["Bash"] } } }), /managed/);
});
