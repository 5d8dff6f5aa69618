"""Bytes to exchanges: what was sent, when, and what was billed."""
