"""Loading, following, and the one result."""
