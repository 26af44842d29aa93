"""Threads, the hand-over of frames, building and switching models, and timing."""
