"""OpenPose."""
