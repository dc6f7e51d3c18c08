"""Predictions over HTTP, beside FastAPI with onnxruntime and beside MLServer."""
