"""Files in and out: decoding, positions from metadata, manifests and sidecars."""
