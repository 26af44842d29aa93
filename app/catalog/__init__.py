"""Cards and presets, the files that they name, and downloads."""
