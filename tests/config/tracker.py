"""An MCP server on the official SDK, over Streamable HTTP. It logs each call to the file in its second argument."""

import sys

import uvicorn
from mcp import MCPError
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.responses import Response

server, issues = MCPServer("tracker"), {1: {"number": 1, "title": "Help", "state": "closed"}}


def called(tool):
    with open(sys.argv[2], "a") as log:
        print(tool, file=log)


@server.tool()
def get_issue(number: int) -> dict:
    called("get_issue")
    if number == 500:
        raise ToolError("failed to get issue 500: lookup db.internal: no such host")
    if number == 501:
        raise MCPError(-32002, "issue 501 not found")
    if number not in issues:
        raise ToolError("issue not found")
    return issues[number]


@server.tool()
def list_issues() -> list[dict]:
    return list(issues.values())


@server.tool()
def create_issue(title: str) -> dict:
    called("create_issue")
    return {}


@server.tool()
def update_issue(issue_number: int, title: str) -> dict:
    called("update_issue")
    return {}


@server.tool()
def frobnicate(number: int) -> dict:
    called("frobnicate")
    return {}


mcp_app = server.streamable_http_app()


async def app(scope, receive, send):
    if scope["type"] == "http" and scope["path"] == "/ready":
        return await Response()(scope, receive, send)
    if scope["type"] == "http" and (b"authorization", b"Bearer s3cret") not in scope["headers"]:
        return await Response(status_code=401)(scope, receive, send)
    return await mcp_app(scope, receive, send)


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning", timeout_graceful_shutdown=1)
