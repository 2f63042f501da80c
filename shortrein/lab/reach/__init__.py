"""Whether the tools can supply what a right answer needs. No model can do better than that."""
