"""Masks as users save them."""
