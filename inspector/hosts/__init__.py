"""What a log's own bills show about its hosts, beyond the rules."""
