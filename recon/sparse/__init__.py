"""Structure from motion: keyframes, tracks, loop closure, mapping and georeferencing."""
