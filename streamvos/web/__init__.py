"""The web server, and what its pages share."""
