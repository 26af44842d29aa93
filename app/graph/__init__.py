"""Building ONNX graphs, and passes over them."""
