"""The presets. Installed as `streamvos.configs`."""
