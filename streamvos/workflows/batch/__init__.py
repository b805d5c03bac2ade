"""Many transects, and their comparison."""
