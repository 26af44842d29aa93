"""Writing results, video and pictures. No file is touched before the first result has come."""
