"""The review as one self-contained page, which needs no network and can be read without scripts."""

from gitsnap.render.html.page import review_page

__all__ = ["review_page"]
