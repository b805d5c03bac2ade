"""Masked structure from motion: frames and masks in; poses, surface and rasters out."""
