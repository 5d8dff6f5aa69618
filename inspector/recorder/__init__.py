"""A loopback proxy that logs a program's API calls."""
