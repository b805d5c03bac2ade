"""The run, with one module a stage."""
