"""Calls every tool with the official client, over both transports and in both eras of the protocol.

The arguments are a server's URL and the `ci-heal` binary. The client checks each answer against its tool's schema.
"""

import asyncio
import os
import sys
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

PULL_REQUEST = {"ref": "acme/app#1"}
NEW_WORKFLOW = """diff --git a/.github/workflows/new.yml b/.github/workflows/new.yml
new file mode 100644
--- /dev/null
+++ b/.github/workflows/new.yml
@@ -0,0 +1 @@
+on: push
"""


async def exercise(transport: str, client: Client) -> None:
    offered = {tool.name for tool in (await client.list_tools()).tools}
    called: set[str] = set()

    async def call(name: str, arguments: dict[str, Any]) -> Any:
        result = await client.call_tool(name, arguments)
        assert not result.is_error, result
        called.add(name)
        return result.structured_content

    checks = await call("pull_request_checks", {**PULL_REQUEST, "failing": True})
    assert checks["checks"][0]["diagnosis"]["failedTests"] == ["adds_prices"]
    status = await call("pull_request_status", PULL_REQUEST)
    assert status["checks"] == checks["rollup"]
    diagnosis = await call("diagnose_log", {"url": checks["checks"][0]["url"]})
    assert diagnosis["exitCode"] == 101
    watch = await call("pull_request_watch", PULL_REQUEST)
    assert [event["event"] for event in watch["events"]] == ["ci.check_failed"]
    await call("pull_request_unwatch", {"id": watch["id"]})
    [task] = (await call("list_tasks", {}))["tasks"]
    assert (await call("show_task", {"id": task["task"]}))["outcome"] == "no_fix"
    if transport == "stdio":
        verdict = await call("verify", {"patch": NEW_WORKFLOW, "static": True})
        assert verdict["violations"][0]["path"] == ".github/workflows/new.yml"
    assert (await client.call_tool("show_task", {"id": 99})).is_error
    assert called == offered
    print(transport, client.protocol_version, len(called))


async def main(url: str, binary: str) -> None:
    headers = {"Authorization": f"Bearer {os.environ['CI_HEAL_API_TOKEN']}"}
    stdio = StdioServerParameters(command=binary, args=["mcp"], env=dict(os.environ))
    for mode in ("auto", "legacy"):
        async with httpx2.AsyncClient(headers=headers, timeout=120) as http:
            transport = streamable_http_client(f"{url}/mcp", http_client=http)
            async with Client(transport, mode=mode) as client:
                await exercise("http", client)
        async with Client(stdio, mode=mode) as client:
            await exercise("stdio", client)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
