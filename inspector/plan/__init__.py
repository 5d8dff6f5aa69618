"""Fixes, tried by replaying the mended traffic."""
