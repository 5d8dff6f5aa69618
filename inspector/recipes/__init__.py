"""A step of the plan as a few lines in the framework that sent the requests."""
