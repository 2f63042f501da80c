"""Pure types and errors. Nothing here reads a file, a database or the network."""
