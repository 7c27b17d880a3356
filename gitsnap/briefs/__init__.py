"""Briefs: the reasoning that one session hands to the next."""
