"""Navigation logs: CSV, GPX and MAVLink."""
