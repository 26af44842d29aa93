"""The browser view, with the health check and the metrics."""
