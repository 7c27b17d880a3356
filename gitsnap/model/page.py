"""What marks a file as the HTML page."""

# Every page begins with this, so that one in the work tree is known for what it is.
PAGE_OPENING = "<!DOCTYPE html>\n<!-- git snap report -->\n"
