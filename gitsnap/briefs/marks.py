"""The comments that tell what gitsnap wrote from the author's words."""

GENERATED_LINE = "<!-- gitsnap -->"
GENERATED_BEGIN = "<!-- gitsnap:begin -->"
GENERATED_END = "<!-- gitsnap:end -->"
GUIDANCE_PREFIX = "<!-- gitsnap:"
PRIVATE_PREFIX = f"{GUIDANCE_PREFIX} not saved:"
