"""Whether a cascade can pay, from paired outcomes."""
