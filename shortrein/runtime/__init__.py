"""The drain loop, carrying out approved actions, and delivering the outbox."""
