"""MediaPipe's detectors, and the landmark networks that follow what they find."""
