"""A module for each coding agent's own files. Each is a log format."""

AGENTS = ("claude-code-transcript",)
