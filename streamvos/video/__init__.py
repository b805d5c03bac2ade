"""Recordings and photo folders, read as timestamped frames."""
