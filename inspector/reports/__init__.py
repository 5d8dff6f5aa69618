"""The analysis as markdown and as JSON."""
