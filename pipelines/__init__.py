"""TOML presets: which models run together, with which settings. See docs/models.md."""
