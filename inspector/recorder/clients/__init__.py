"""What each known client needs for one recorded run. None of them edits a file."""
