"""A dive: receiving, recording, and the pilot's page."""
