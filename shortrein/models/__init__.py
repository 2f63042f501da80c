"""The sentence encoder and the language models."""
