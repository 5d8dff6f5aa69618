"""Two logs or saved reports, side by side."""
