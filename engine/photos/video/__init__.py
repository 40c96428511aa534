"""Videos: their time, position and camera, and one frame."""
