"""The shop's four read-only tools, a file each, and in `shop/` the database behind them."""
