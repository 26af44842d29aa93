"""Worked examples of extending the application."""
