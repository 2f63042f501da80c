"""Measurements that tell a routing fault from a tool fault from a model fault."""
