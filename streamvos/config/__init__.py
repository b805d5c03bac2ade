"""Run options, presets, and each stage's tuned values."""
