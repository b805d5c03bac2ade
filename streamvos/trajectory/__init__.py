"""The camera's path: odometry, distance along the track, the fit to navigation, and scale."""
