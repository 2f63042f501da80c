"""The shop's types: categories, orders, accounts, each worker's task and result, and the actions."""
