"""The chaos run: real runners under seeded faults, judged by a checker that shares no code with them."""
