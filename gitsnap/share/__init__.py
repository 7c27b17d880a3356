"""Sharing: push, fetch and resume, and the gate that keeps secrets at home."""
