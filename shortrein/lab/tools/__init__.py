"""Whether a catalogue's tools can be told apart from their descriptions."""
