"""Drives rein with the Claude Agent SDK for Python."""

import json
import os
import tempfile
import unittest
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk
from claude_agent_sdk.types import StreamEvent


def order(name: str, **fields: object) -> str:
    return "CALL " + json.dumps({"name": name, "input": fields})


async def result_of(client: sdk.ClaudeSDKClient) -> sdk.ResultMessage:
    last = [m async for m in client.receive_response()][-1]
    assert isinstance(last, sdk.ResultMessage)
    return last


class Host(unittest.IsolatedAsyncioTestCase):
    def setUp(self) -> None:
        self.project = Path(tempfile.mkdtemp(dir=Path.home()))
        self.options = sdk.ClaudeAgentOptions(cli_path=os.environ["REIN"], cwd=self.project)

    async def turn(self, client: sdk.ClaudeSDKClient, prompt: str) -> str:
        await client.query(prompt)
        return (await result_of(client)).result or ""

    async def test_one_prompt(self) -> None:
        self.options.system_prompt = "Be brief."
        self.options.setting_sources = ["project"]
        got = [m async for m in sdk.query(prompt="Hello.", options=self.options)]
        blocks = [b for m in got if isinstance(m, sdk.AssistantMessage) for b in m.content]
        self.assertEqual([type(b) for b in blocks], [sdk.ThinkingBlock, sdk.TextBlock])
        self.assertRegex(repr(got[-1]), "ResultMessage.*here. Be brief.")

    async def test_callbacks(self) -> None:
        async def permit(name: str, given: dict[str, Any], _: sdk.ToolPermissionContext) -> sdk.PermissionResult:
            if name == "AskUserQuestion":
                return sdk.PermissionResultAllow(updated_input={**given, "answers": {"Which?": "B"}})
            if given["file_path"].endswith("/no"):
                return sdk.PermissionResultDeny(message="not that one")
            return sdk.PermissionResultAllow()

        async def guard(_input: sdk.HookInput, _id: str | None, _context: sdk.HookContext) -> sdk.HookJSONOutput:
            return {"decision": "block", "reason": "no commands"}

        self.options.permission_mode = "default"
        self.options.can_use_tool = permit
        self.options.hooks = {"PreToolUse": [sdk.HookMatcher(matcher="Bash", hooks=[guard])]}
        question = {"question": "Which?", "options": [{"label": "A"}, {"label": "B"}]}
        async with sdk.ClaudeSDKClient(self.options) as client:
            self.assertIn("not that one", await self.turn(client, order("Write", file_path="no", content="")))
            self.assertIn("no commands", await self.turn(client, order("Bash", command="touch ran")))
            self.assertIn("A: B", await self.turn(client, order("AskUserQuestion", questions=[question])))
            await self.turn(client, order("Write", file_path="yes", content=""))
        self.assertEqual(os.listdir(self.project), ["yes"])

    async def test_in_process_tool(self) -> None:
        @sdk.tool("add", "Adds.", {"a": int, "b": int})
        async def add(given: dict[str, Any]) -> dict[str, Any]:
            return {"content": [{"type": "text", "text": f"sum {given['a'] + given['b']}"}]}

        self.options.mcp_servers = {"calc": sdk.create_sdk_mcp_server("calc", tools=[add])}
        self.options.allowed_tools = ["mcp__calc__add"]
        async with sdk.ClaudeSDKClient(self.options) as client:
            self.assertIn("sum 5", await self.turn(client, order("mcp__calc__add", a=2, b=3)))
            servers = (await client.get_mcp_status())["mcpServers"]
            self.assertEqual([(s["name"], s["status"]) for s in servers], [("calc", "connected")])

    async def test_interrupt_model_and_mode(self) -> None:
        self.options.include_partial_messages = True
        async with sdk.ClaudeSDKClient(self.options) as client:
            await client.query("STALL")
            async for message in client.receive_messages():
                if isinstance(message, StreamEvent):
                    break
            await client.interrupt()
            self.assertEqual((await result_of(client)).subtype, "error_during_execution")
            await client.set_model("haiku")
            self.assertIn("haiku", await self.turn(client, "Who is there?"))
            await client.set_permission_mode("plan")
            self.assertIn("Not run", await self.turn(client, order("Write", file_path="a", content="")))


if __name__ == "__main__":
    unittest.main()
