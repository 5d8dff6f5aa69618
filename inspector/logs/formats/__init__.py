"""A module for each log format.

A JSON format has `recognises(record)` and `exchanges(record, folder)`, where `folder` is the log's own folder.
"""
