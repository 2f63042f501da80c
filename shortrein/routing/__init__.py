"""From a ticket's words to a category: rules first, then a trained classifier."""
