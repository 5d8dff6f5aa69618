"""The inspector's screen."""
