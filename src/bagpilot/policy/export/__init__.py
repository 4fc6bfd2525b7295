"""A whole controller as a graph of a few operations, printed as C or as ONNX."""
