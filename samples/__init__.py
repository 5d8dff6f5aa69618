"""Synthetic logs, and the script that makes them."""
