"""An IT helpdesk. docs/tutorial.md builds it step by step."""
