"""What users do besides a single run."""
