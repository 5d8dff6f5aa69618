"""Token counts and boundaries, and the store of counted text."""
