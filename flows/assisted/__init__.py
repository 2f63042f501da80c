"""Where the shop lets language models help. None of it runs unless a tier is configured."""
