"""Output folders, and the masks in them."""
