"""Families, their conversations and their templates, found from the requests alone."""
