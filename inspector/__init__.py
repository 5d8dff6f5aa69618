"""Explains why an LLM prompt cache hit or missed."""
