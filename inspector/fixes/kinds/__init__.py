"""A module for each fix, with its proposal, its change to the traffic and its advice."""
