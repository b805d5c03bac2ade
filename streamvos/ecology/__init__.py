"""The figures: cover, intervals, patches, rugosity, the audit, point counts and change."""
