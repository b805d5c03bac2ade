"""From frames to masks."""
