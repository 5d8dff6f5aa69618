"""Small synthetic apps on real frameworks, on which `make recipes` runs every recipe."""
