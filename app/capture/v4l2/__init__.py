"""Linux's cameras, by their own ioctls. FFmpeg's reader cannot give up on one that has frozen."""
