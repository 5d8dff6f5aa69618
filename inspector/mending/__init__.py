"""Writes the requests as the plan would send them."""
