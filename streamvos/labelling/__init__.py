"""The mask editor and the audit page."""
