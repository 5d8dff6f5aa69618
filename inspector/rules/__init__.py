"""The table of providers and models, and the user's overrides."""
