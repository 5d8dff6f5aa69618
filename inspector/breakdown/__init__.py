"""When and for whom: the requests of a diagnosed log by label and by time. Nothing here changes a verdict."""
