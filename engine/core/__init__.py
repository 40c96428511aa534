"""What every layer may use: answers, the sphere, errors, threads and the one safe file writer."""
