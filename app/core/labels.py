"""What labels are known to mean."""

_BACKGROUND = "???", "background", "__background__", "bg"  # as many lists begin


def is_background(label: str) -> bool:
    return label.lower() in _BACKGROUND
