"""The pane that shows two prompts side by side."""
