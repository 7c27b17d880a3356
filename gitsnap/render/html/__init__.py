"""The review as one self-contained page, which needs no script and no network."""

from gitsnap.render.html.page import review_page

__all__ = ["review_page"]
