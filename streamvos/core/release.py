"""The release's number, which results record."""

RELEASE = "0.3.0"
