"""A module for each coding agent's own files. Each is a log format."""

# Qwen Code's lines would pass for Claude Code's.
AGENTS = ("qwen-code", "claude-code-transcript", "codex", "gemini-cli", "opencode", "pi", "openclaw", "cline", "amp")
