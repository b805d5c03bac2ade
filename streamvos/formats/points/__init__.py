"""A person's point counts, as teaching, the audit, scoring and training read them."""
