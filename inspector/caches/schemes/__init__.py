"""A module for each way in which providers cache."""
