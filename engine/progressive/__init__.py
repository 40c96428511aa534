"""Progressive search: the wire format and its client."""
