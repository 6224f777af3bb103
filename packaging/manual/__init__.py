"""Writes the manual pages, shell completion and sample settings from `--help` and from docs/."""
