"""Two states of a work tree, compared: spans, patches, the report and its verdict."""
