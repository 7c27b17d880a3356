"""Coding agents: their hooks, the installer, the skill and the MCP server."""
