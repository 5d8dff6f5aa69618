"""Baselines, differences, causes and findings."""
