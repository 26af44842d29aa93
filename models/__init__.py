"""One TOML card a model, and label lists. Never weights. See docs/models.md."""
