"""The tuned values that decide the figures: one frozen record a stage. Results record them."""
