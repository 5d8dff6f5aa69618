"""Patterns in a host's reads that explain the bills which fall short of the rules."""
