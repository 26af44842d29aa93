"""The reference back end: ONNX Runtime, with operations in NumPy and OpenCV."""
