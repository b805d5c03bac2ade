"""A rendered transect with a known truth."""
