"""Why each request read what it read, and what the requests of one kind have in common."""
