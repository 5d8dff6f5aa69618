"""Where each API keeps its tools, its system prompt and its messages."""
