"""The place for worked examples of extending the application."""
