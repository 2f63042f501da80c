"""What a changed desk would have done on past tickets."""
